"""Where the peaks' light lands on matte surfaces, after mirrors, glass or gloss."""

from iblrender.engines.aiming import DeviceBeams, Targets
from iblrender.engines.native import Jit, dr, mi
from iblrender.engines.rays import scramble, shading_correction, uniform
from iblrender.engines.relight.field.lobes import facing_normal, scatter
from iblrender.engines.scattering import choose_lobe

_LEAST_COSINE = 0.01  # keeps the turn from the true normal to the shading one finite


def land_photons(
    targets: Targets, beams: DeviceBeams, count: float, most_events: int, seed: Jit
) -> tuple[Jit, Jit, Jit]:
    """The position, normal and RGB flux of about so many landings. Many have no flux.

    A photon goes on by all but the Lambertian part of a surface, so it may land several times. One
    of those landings, chosen at random, stands for all.
    """
    launch = targets.launch(beams, count, seed)
    context = mi.BSDFContext(mi.TransportMode.Importance)
    bits = scramble(scramble(seed) + dr.arange(mi.UInt32, dr.width(launch.ray)))

    def step(
        ray: Jit, flux: Jit, events: Jit, plan: Jit, landings: Jit, landing: tuple[Jit, ...]
    ) -> tuple[Jit, ...]:
        hit = targets.scene.ray_intersect(ray)
        bsdf, is_first = hit.bsdf(), events == 0
        valid = hit.is_valid() & (~is_first | launch.on_target(hit))
        lobe, ending, keeping, u, v = (uniform(bits + 5 * events + each) for each in range(5))
        choice = choose_lobe(bsdf, hit, plan, dr.select(is_first, launch.choice, lobe))
        flux = dr.select(valid, flux * choice.share, 0)

        is_matte = (bsdf.flags() & int(mi.BSDFFlags.DiffuseReflection)) != 0
        lands = is_matte & ~is_first & (dr.max(flux) > 0)
        landings = landings + dr.select(lands, 1.0, 0.0)
        turn = dr.abs(hit.wi.z) / dr.maximum(dr.abs_dot(hit.n, ray.d), _LEAST_COSINE)
        here = hit.p, facing_normal(hit), flux * turn
        replaces = lands & (keeping * landings < 1)
        landing = tuple(
            dr.select(replaces, new, old) for new, old in zip(here, landing, strict=True)
        )

        scattered = scatter(bsdf, hit, context, choice.number, mi.Point2f(u, v), valid)
        way = scattered.local_direction
        goes_on = (ending >= scattered.matte_share) & (events < most_events)
        flux = dr.select(goes_on, flux * scattered.weight * shading_correction(hit, way), 0)
        return hit.spawn_ray(hit.to_world(way)), flux, events + 1, choice.plan, landings, landing

    flux = dr.select(launch.unblocked, launch.flux, 0)
    nowhere = mi.Point3f(0), mi.Vector3f(0), mi.Color3f(0)
    state = launch.ray, flux, mi.UInt32(0), mi.UInt32(launch.branch), mi.Float(0), nowhere
    *_, landings, landing = dr.while_loop(state, lambda _, flux, *__: dr.max(flux) > 0, step)
    position, normal, flux = landing
    return position, normal, flux * landings
