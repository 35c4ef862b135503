"""What a loaded scene's shapes are made of, inside instances too."""

from iblrender.engines.native import Jit, mi


def materials_of(scene: Jit) -> list[tuple[Jit, list[Jit]]]:
    """Each shape with its BSDFs: its own, or for an instance those of its group's shapes."""
    groups: dict[str, list[Jit]] = {}
    if any(map(_is_instance, scene.shapes())):
        for child in _children(scene):
            if child.class_name().startswith("ShapeGroup"):
                groups[child.id()] = [member.bsdf() for member in _children(child)]
    # An instance does not give away its group, so `load` writes that into its id.
    return [
        (shape, groups[shape.id().partition("/")[0]] if _is_instance(shape) else [shape.bsdf()])
        for shape in scene.shapes()
    ]


def specular_shapes(scene: Jit) -> list[tuple[Jit, list[Jit]]]:
    """Those of `materials_of` with a lobe that mirrors, refracts or lets light straight through."""
    return [
        (shape, bsdfs)
        for shape, bsdfs in materials_of(scene)
        if any(has_delta(bsdf.flags()) for bsdf in bsdfs)
    ]


def nested(bsdf: Jit) -> list[Jit]:
    """A BSDF and all that it wraps or blends."""
    inner = (child for child in _children(bsdf) if isinstance(child, mi.BSDF))
    return [bsdf, *(part for child in inner for part in nested(child))]


def bends_normals(bsdf: Jit) -> bool:
    """Whether a bump or normal map is a part of a BSDF, which shows in none of its flags."""
    return any(part.class_name() in ("BumpMap", "NormalMap") for part in nested(bsdf))


def lobes_by_side(bsdf: Jit) -> list[list[int]]:
    """The kinds of a BSDF's lobes, as Mitsuba's flags: on its front, and on its back."""
    lobes = [bsdf.flags(number) for number in range(bsdf.component_count())]
    return [
        [lobe & int(mi.BSDFFlags.All) for lobe in lobes if lobe & int(side)]
        for side in (mi.BSDFFlags.FrontSide, mi.BSDFFlags.BackSide)
    ]


def has_delta(flags: Jit) -> Jit:
    """Whether a material, or a sampled event, sends light in single directions."""
    return (flags & int(mi.BSDFFlags.Delta)) != 0


def has_smooth(flags: Jit) -> Jit:
    """Whether a material scatters light over many directions."""
    return (flags & int(mi.BSDFFlags.Smooth)) != 0


def is_specular(flags: Jit) -> Jit:
    """Whether a material does nothing but mirror, refract or let light straight through."""
    return has_delta(flags) & ((flags & int(mi.BSDFFlags.Smooth)) == 0)


def is_glossy(flags: Jit) -> Jit:
    return (flags & int(mi.BSDFFlags.Glossy)) != 0


def transmits(flags: Jit) -> Jit:
    return (flags & int(mi.BSDFFlags.Transmission)) != 0


def is_lambertian(flags: Jit) -> Jit:
    return (flags & int(mi.BSDFFlags.All)) == int(mi.BSDFFlags.DiffuseReflection)


def _is_instance(shape: Jit) -> bool:
    return bool(shape.class_name() == "Instance")


def _children(parent: Jit) -> list[Jit]:
    found = []

    class Collector(mi.TraversalCallback):  # type: ignore[misc]
        def put(self, name: str, value: Jit, flags: int, kind: Jit = None) -> None:
            if isinstance(value, mi.Object):
                found.append(value)

        put_object = put_value = put

    parent.traverse(Collector())
    return found
