"""Photons: the peaks' light where it lands after mirrors, glass or gloss, and one bounce on."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.aiming import DeviceBeams, Launch, Targets
from iblrender.engines.bins import BinSizes, sky_bin, surface_key
from iblrender.engines.materials import has_delta, has_smooth
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.path.gloss import is_among
from iblrender.engines.rays import opaque_uint, scramble, shading_correction, to_rows
from iblrender.engines.scattering import choose_lobe, is_reversible
from iblrender.lighting.beams import Beams

_ROULETTE_LENGTH, _SURVIVAL = 12, 0.9  # ends the photons that are caught inside glass
_BOUNCED_BIT = 63  # of a key; the bins leave it free


@dataclass(frozen=True, eq=False)
class Photons:
    key: IntArray
    """The bin of each, from `landing_key` or `sky_bin`."""
    flux: FloatArray
    """RGB, (photons, 3)."""
    source: FloatArray
    """(photons, 4): the direction that each came from, and the segments of its path so far."""


def landing_key(hit: Jit, size: float, bounced: bool) -> Jit:
    """The bin of a hit, for the photons that have or have not bounced."""
    transmits = int(mi.BSDFFlags.DiffuseTransmission) | int(mi.BSDFFlags.GlossyTransmission)
    # A translucent surface shows the light that lands on either side.
    side = dr.select(
        (hit.bsdf().flags() & transmits) != 0,
        mi.Vector3f(0, 1, 0),
        mi.Vector3f(dr.mulsign(hit.sh_frame.n, hit.wi.z)),
    )
    # Beyond their reach the bins repeat, too far apart for the light in one to matter to another.
    return surface_key(hit.p, side, size)[0] | (mi.UInt64(int(bounced)) << _BOUNCED_BIT)


def trace_photons(
    targets: Targets, gloss: list[Jit], beams: Beams, sizes: BinSizes, count: float, seed: int
) -> Photons:
    """The landings of about so many rays, and the beams themselves in the bins of the sky.

    A ray that first meets a material of `gloss` goes on from it as from a mirror.
    """
    if not len(beams.cell):
        return Photons(np.zeros(0, np.uint64), *(np.zeros((0, n), np.float32) for n in (3, 4)))
    device_beams, stream = DeviceBeams.of(beams), opaque_uint(seed)
    launch = targets.launch(device_beams, count, stream)
    sampler = mi.load_dict({"type": "independent"})
    sampler.seed(scramble(stream), dr.width(launch.ray))
    photon = {
        "sampler": sampler,
        "ray": launch.ray,
        "flux": dr.select(launch.unblocked, launch.flux, 0),
        "length": mi.UInt32(1),
        "plan": mi.UInt32(launch.branch),
        "left_gloss": mi.Bool(False),
    }
    landings = []
    for bounced in False, True:
        photon, landing = _travel(targets.scene, gloss, launch, photon, sizes.surface, bounced)
        landings.append(landing)
    direction, flux = device_beams.at(dr.arange(mi.UInt32, device_beams.count))
    source = mi.Vector4f(*direction, 0)
    landings.append({"key": sky_bin(direction, sizes.sky), "flux": flux, "source": source})
    dr.eval(landings)

    keys = np.concatenate([np.array(landing["key"]) for landing in landings])
    fluxes, sources = (
        np.concatenate([to_rows(landing[name]) for landing in landings])
        for name in ("flux", "source")
    )
    carries_light = fluxes @ np.ones(3, np.float32) > 0
    return Photons(keys[carries_light], fluxes[carries_light], sources[carries_light])


def _travel(
    scene: Jit, gloss: list[Jit], launch: Launch, photon: dict[str, Jit], size: float, bounced: bool
) -> tuple[dict[str, Jit], dict[str, Jit]]:
    """Follow specular events up to a scattering. Gives the photon after it, and a landing.

    On the way a photon may meet several surfaces that are specular only in part, such as masks.
    One of those landings, chosen at random, stands for all.
    """
    context = mi.BSDFContext(mi.TransportMode.Importance)

    def step(
        alive: Jit, photon: dict[str, Jit], landing: dict[str, Jit], landings: Jit
    ) -> tuple[Jit, ...]:
        sampler, length = photon["sampler"], photon["length"]
        hit = scene.ray_intersect(photon["ray"])
        bsdf, is_first = hit.bsdf(), length == 1
        choice = choose_lobe(
            bsdf, hit, photon["plan"], dr.select(is_first, launch.choice, sampler.next_1d())
        )
        goes_on = hit.is_valid() & (~is_first | launch.on_target(hit))
        flux = dr.select(goes_on, photon["flux"] * choice.share, 0)

        # The camera path finds the sky itself, and the highlight that gloss mirrors in gloss.
        on_gloss = is_among(bsdf, gloss)
        is_cameras = is_first | (photon["left_gloss"] & on_gloss & (not bounced))
        lands = has_smooth(bsdf.flags()) & ~is_cameras & (dr.max(flux) > 0)
        landings = landings + dr.select(lands, 1.0, 0.0)
        replaces = lands & (sampler.next_1d() * landings < 1)
        here = {
            "key": landing_key(hit, size, bounced),
            "flux": flux,
            "source": mi.Vector4f(*-photon["ray"].d, mi.Float(length)),
        }
        landing = {name: dr.select(replaces, here[name], landing[name]) for name in here}

        sample, factor = bsdf.sample(context, hit, choice.number, sampler.next_2d())
        is_delta = has_delta(sample.sampled_type)
        factor = dr.select(
            is_reversible(hit, sample), factor * shading_correction(hit, sample.wo), 0
        )
        leaves_gloss = is_first & on_gloss & ~is_delta
        if not bounced:
            scatters = ~is_delta & (~is_first | leaves_gloss) & goes_on
            factor = dr.select(scatters, _bounce_factor(bsdf, hit, sample.wo, scatters), factor)
        survival = dr.select(length > _ROULETTE_LENGTH, _SURVIVAL, 1.0)
        flux = dr.select(sampler.next_1d() < survival, flux * factor / survival, 0)
        onward = {
            "sampler": sampler,
            "ray": hit.spawn_ray(hit.to_world(sample.wo)),
            "flux": flux,
            "length": length + 1,
            "plan": choice.plan,
            "left_gloss": photon["left_gloss"] | leaves_gloss,
        }
        return (is_delta | leaves_gloss) & (dr.max(flux) > 0), onward, landing, landings

    nothing = {"key": mi.UInt64(0), "flux": mi.Color3f(0), "source": mi.Vector4f(0)}
    state = dr.max(photon["flux"]) > 0, photon, nothing, mi.Float(0)
    _, photon, landing, landings = dr.while_loop(state, lambda alive, *_: alive, step)
    return photon, landing | {"flux": landing["flux"] * landings}


def _bounce_factor(bsdf: Jit, hit: Jit, outgoing: Jit, active: Jit) -> Jit:
    """The weight of a diffuse or glossy bounce, from the BSDF as a camera path would meet it."""
    pdf = bsdf.pdf(mi.BSDFContext(mi.TransportMode.Importance), hit, outgoing, active)
    backwards = mi.SurfaceInteraction3f(hit)
    backwards.wi = outgoing
    value = bsdf.eval(mi.BSDFContext(), backwards, hit.wi, active)
    arriving, leaving = (dr.abs_dot(hit.n, hit.to_world(way)) for way in (hit.wi, outgoing))
    return dr.select(pdf * arriving > 0, value * leaving / (pdf * arriving), 0)
