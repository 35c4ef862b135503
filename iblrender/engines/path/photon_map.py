"""Photons sorted into their bins, for camera paths to look up from a kernel."""

import numpy as np

from iblrender.engines.bins import BinSizes, sky_bin, surface_area
from iblrender.engines.hashed import HashedKeys, hashed, padded
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.path.photons import Photons, landing_key
from iblrender.engines.rays import to_floats, to_uints


class PhotonMap:
    """A bin holds its photons' whole flux, and their sources in proportion to it.

    One source, drawn at random, then stands for the bin under any BSDF.
    """

    def __init__(self, photons: Photons, sizes: BinSizes, seed: int) -> None:
        self.sizes = sizes
        hashes = hashed(photons.key)
        order = np.argsort(hashes, kind="stable")
        hashes, flux = hashes[order], photons.flux[order].astype(np.float64)
        opens_bin = np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)]
        first, bin_of = np.flatnonzero(opens_bin), np.cumsum(opens_bin) - 1
        counts = np.diff(first, append=len(hashes))
        sums = np.stack([np.bincount(bin_of, channel) for channel in flux.T], axis=1)

        # Systematic resampling within each bin. In a running sum of shares, bin n begins at n.
        running = np.cumsum(flux.sum(axis=1) / sums.sum(axis=1)[bin_of])
        shift = np.random.default_rng(seed).random(len(first))
        steps = (np.arange(len(hashes)) - first[bin_of] + shift[bin_of]) / counts[bin_of]
        drawn = np.searchsorted(running, bin_of + steps)
        drawn = np.clip(drawn, first[bin_of], (first + counts - 1)[bin_of])

        self._keys = HashedKeys(hashes[first])
        self._ranges = to_uints(padded(np.stack([first, counts], axis=1)))
        self._sums = to_floats(padded(sums))
        self._sources = to_floats(padded(photons.source[order[drawn]]))

    def glint(self, direction: Jit, active: Jit) -> Jit:
        """RGB radiance of the peaks, as the mean over the bin of a direction."""
        place, found = self._keys.find(sky_bin(direction, self.sizes.sky), active)
        return dr.gather(mi.Color3f, self._sums, place, found) / self.sizes.sky**2

    def radiance(self, hit: Jit, bounced: bool, longest: Jit, uniform: Jit, active: Jit) -> Jit:
        """RGB radiance that a hit sends back, from photons of at most `longest` segments."""
        size = self.sizes.surface
        place, found = self._keys.find(landing_key(hit, size, bounced), active)
        first, count = dr.gather(mi.Vector2u, self._ranges, place, found)
        drawn = first + dr.minimum(mi.UInt32(uniform * mi.Float(count)), count - 1)
        *towards, length = dr.gather(mi.Vector4f, self._sources, drawn, found)
        direction = mi.Vector3f(*towards)
        cosine = dr.abs_dot(hit.n, direction)
        found &= (length <= longest) & (cosine > 0)

        value = hit.bsdf().eval(mi.BSDFContext(), hit, hit.to_local(direction), found) / cosine
        area = surface_area(hit.p, mi.Vector3f(hit.n), size) * size**2
        return dr.select(found, value * dr.gather(mi.Color3f, self._sums, place, found) / area, 0)
