"""Light tracing from the peaks of a sky through plain mirrors and glass: caustics and glints.

A camera path almost never finds a half-degree sun through glass. A ray from the sun always does.
"""

from dataclasses import dataclass

from iblrender.engines.aiming import DeviceBeams, Targets
from iblrender.engines.bins import BinSizes, sky_bin, surface_key
from iblrender.engines.native import Jit, dr, mi


@dataclass(frozen=True)
class Deposit:
    """Flux to add to bins, over the square of their size."""

    key: Jit
    value: Jit
    wide_key: Jit = None
    """The key of the wide bin round the same place, on a surface."""


class LightTracer:
    def __init__(self, scene: Jit, sizes: BinSizes) -> None:
        self.scene, self.sizes, self.targets = scene, sizes, Targets(scene)
        self.aperture_bins = self.targets.area / sizes.surface**2
        """The area that rays must cover, in bins."""

    def glints(self, beams: DeviceBeams) -> Deposit:
        """The beams themselves, in the bins of the sky."""
        direction, flux = beams.at(dr.arange(mi.UInt32, beams.count))
        return Deposit(sky_bin(direction, self.sizes.sky), flux / self.sizes.sky**2)

    def caustics(self, beams: DeviceBeams, photons: float, seed: Jit) -> Deposit:
        """Where about so many rays land, after at least one specular event."""
        landing = self.targets.launch(beams, photons, seed).followed(self.scene)
        hit, size = landing.hit, self.sizes.surface
        normal = mi.Vector3f(dr.mulsign(hit.sh_frame.n, hit.wi.z))
        key, in_reach = surface_key(hit.p, normal, size)
        value = dr.select(in_reach, landing.weight / size**2, 0)
        return Deposit(key, value, surface_key(hit.p, normal, size, wide=True)[0])
