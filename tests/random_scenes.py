"""Seeded random scenes of every kind that iblrender accepts, held to stock Mitsuba."""

import gc
from dataclasses import dataclass

import numpy as np
from support import LUMINANCE, sunny

from iblrender import render
from iblrender.engines import rendering, stock_render
from iblrender.lighting import Light
from iblrender.scene import find_scene
from iblrender.settings import Settings

BOUND = 0.01
SIDE = 32


@dataclass(frozen=True)
class Gap:
    """Of a picture's mean from stock Mitsuba's."""

    engine: str
    gap: float
    standard_error: float

    @property
    def is_miss(self):
        return not abs(self.gap) <= max(BOUND, 3.5 * self.standard_error)


def gaps_from_stock(path, sky, engines=(None, "path"), spp=256, stock_spp=1024):
    """One for each engine that serves, over the pixels that are scored."""
    stock = stock_render(Light(sky), find_scene(path), Settings(spp=stock_spp, seed=1))
    assert not stock.untrusted
    scored = stock.layout.scored if stock.layout.scored.any() else ~stock.layout.scored
    total, gaps = (stock.image[scored] @ LUMINANCE).sum(dtype=float), {}
    for engine in engines:
        if engine in gaps:
            continue
        ours = render(sky, path, engine=engine, spp=spp)
        noise = [r.half_difference[scored] @ LUMINANCE for r in (ours, stock) if r.noise >= 0]
        difference = (ours.image[scored] @ LUMINANCE).sum(dtype=float) - total
        figures = np.array([difference, np.linalg.norm(noise)]) / (total or 1e-30)
        gaps[ours.engine] = Gap(ours.engine, *figures.tolist())
    return list(gaps.values())


def unload_scenes():
    """A kernel holds the materials of every loaded scene, which slows its compiling."""
    for name in "_relight_engine", "_path_engine", "_stock_tracer", "_self_check":
        getattr(rendering, name).cache_clear()
    gc.collect()


def element(tag, kind, *children, **values):
    """XML for a plugin. A value is a number, a flag, a name, a colour, or XML that takes a name."""

    def parameter(name, value):
        if isinstance(value, str) and value.startswith("<"):
            return value.replace(" ", f' name="{name}" ', 1)
        tags = {bool: "boolean", int: "integer", float: "float", str: "string", list: "rgb"}
        text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
        text = text.lower() if isinstance(value, bool) else text
        return f'<{tags[type(value)]} name="{name}" value="{text}"/>'

    inside = "".join(parameter(*item) for item in values.items()) + "".join(children)
    return f'<{tag} type="{kind}">{inside}</{tag}>'


def bsdf(kind, *children, **values):
    return element("bsdf", kind, *children, **values)


def placed(scale=(1, 1, 1), at=(0, 0, 0), tilt=0, turn=0):
    return (
        '<transform name="to_world"><scale x="{}" y="{}" z="{}"/>'.format(*scale)
        + f'<rotate x="1" angle="{tilt}"/><rotate y="1" angle="{turn}"/>'
        + '<translate x="{}" y="{}" z="{}"/></transform>'.format(*at)
    )


def box(material, low, high):
    low, high = np.array(low, float), np.array(high, float)
    return element("shape", "cube", placed((high - low) / 2, (high + low) / 2), material)


def floor(material):
    return element("shape", "rectangle", placed((50, 50, 1), tilt=-90), material)


def room(material, opening, pane=None, in_roof=False):
    """4 × 3 × 4 inside, with a square opening of this side in the roof or in the wall at -Z."""
    r = opening / 2
    walls = [
        ((-2.1, 0, -2.1), (-2, 3, 2.1)),
        ((2, 0, -2.1), (2.1, 3, 2.1)),
        ((-2, 0, 2), (2, 3, 2.1)),
        ((-2, -0.1, -2), (2, 0.02, 2)),
    ]
    if in_roof:
        walls.append(((-2, 0, -2.1), (2, 3, -2)))
        around = [(-2.1, -2.1, -r, 2.1), (r, -2.1, 2.1, 2.1), (-r, -2.1, r, -r), (-r, r, r, 2.1)]
        walls += [((x0, 3, z0), (x1, 3.1, z1)) for x0, z0, x1, z1 in around]
        glazing = ((-r - 0.02, 3.04, -r - 0.02), (r + 0.02, 3.05, r + 0.02))
    else:
        walls.append(((-2.1, 3, -2.1), (2.1, 3.1, 2.1)))
        around = [(-2, 0, -r, 3), (r, 0, 2, 3), (-r, 0, r, 1.6 - r), (-r, 1.6 + r, r, 3)]
        walls += [((x0, y0, -2.1), (x1, y1, -2)) for x0, y0, x1, y1 in around]
        glazing = ((-r - 0.02, 1.58 - r, -2.05), (r + 0.02, 1.62 + r, -2.04))
    return "".join(box(material, *wall) for wall in walls) + (box(pane, *glazing) if pane else "")


def scene(shapes, origin, target, *, sensor="perspective", max_depth=-1, hides_sky=False, fov=55.0):
    origin, target = (", ".join(map(str, point)) for point in (origin, target))
    zoom = '<scale x="2.5" y="2.5"/>' if sensor == "orthographic" else ""
    look = f'<lookat origin="{origin}" target="{target}" up="0, 1, 0"/>'
    view = f'<transform name="to_world">{zoom}{look}</transform>'
    optics = {
        "perspective": {"fov": fov},
        "orthographic": {},
        "thinlens": {"fov": fov, "aperture_radius": 0.05, "focus_distance": 4.0},
    }
    film = element("film", "hdrfilm", width=SIDE, height=SIDE)
    camera = element("sensor", sensor, view, film, **optics[sensor])
    integrator = element("integrator", "path", max_depth=max_depth, hide_emitters=hides_sky)
    return f'<scene version="3.0.0">{integrator}{camera}{shapes}</scene>'


class _Dice:
    """Two scenes in five hold only the materials that `relight` is built for."""

    def __init__(self, seed, folder):
        self.rng, self.folder = np.random.default_rng(seed), folder
        self.is_plain, self.is_matte = self.chance(0.4), self.chance(0.3)
        self.has_delta = False

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def between(self, low, high):
        return round(float(self.rng.uniform(low, high)), 3)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def colour(self, low=0.15, high=0.8):
        return [self.between(low, high) for _ in range(3)]

    def checks(self, first, second):
        tiling = '<transform name="to_uv"><scale x="3" y="3"/></transform>'
        return element("texture", "checkerboard", tiling, color0=first, color1=second)

    def diffuse(self):
        albedo = self.checks(self.colour(), self.colour()) if self.chance(0.2) else self.colour()
        return bsdf("diffuse", reflectance=albedo)

    def delta(self, kind, *children, **values):
        self.has_delta = True
        return bsdf(kind, *children, **values)

    def mirror(self):
        return self.delta("conductor", material=self.pick("none", "Au", "Cu"))

    def glass(self):
        return self.delta("dielectric", int_ior=self.between(1.2, 1.9))

    def opaque(self):
        """A material that only reflects."""
        if self.is_plain:
            return self.mirror() if not self.is_matte and self.chance(0.3) else self.diffuse()
        roughness = self.between(0.1, 0.5)
        return self.pick(
            self.diffuse,
            self.mirror,
            lambda: self.delta("plastic", diffuse_reflectance=self.colour()),
            lambda: bsdf("roughplastic", diffuse_reflectance=self.colour(), alpha=roughness),
            lambda: bsdf("roughconductor", material="Au", alpha=roughness),
            lambda: bsdf("principled", base_color=self.colour(), metallic=self.between(0, 1)),
        )()

    def material(self, nesting=2):
        simple = [self.opaque, self.opaque, lambda: bsdf("twosided", self.opaque())]
        if self.is_plain:
            blend = lambda: bsdf("blendbsdf", self.diffuse(), self.diffuse(), weight=0.3)  # noqa: E731
            return self.pick(*simple, blend, *([] if self.is_matte else [self.glass] * 2))()
        simple += [
            self.glass,
            lambda: self.delta("thindielectric"),
            lambda: self.delta("null"),
            lambda: bsdf("roughdielectric", alpha=self.between(0.15, 0.4)),
            lambda: bsdf("principledthin", base_color=self.colour(), diff_trans=1.0),
            lambda: bsdf("twosided", self.opaque(), self.opaque()),
        ]
        if not nesting or self.chance(0.6):
            return self.pick(*simple)()
        inner, share = self.material(nesting - 1), self.between(0.2, 0.8)
        bend = [self.between(0.4, 0.6), self.between(0.4, 0.6), 0.95]
        return self.pick(
            lambda: self.delta("mask", inner, opacity=self.pick(share, self.checks(0.1, 0.9))),
            lambda: bsdf("blendbsdf", inner, self.material(nesting - 1), weight=share),
            lambda: bsdf("normalmap", inner, normalmap=bend),
        )()

    def solid(self, at, size):
        kind = self.pick("sphere", "sphere", "cube", "cylinder", "disk", "rectangle", "obj")
        tilt, turn = self.between(-60, 60), self.between(0, 360)
        scale, values = (size,) * 3, {}
        if kind == "cube":
            scale = [size * self.between(0.3, 0.8) for _ in range(3)]
        if kind == "cylinder":
            values = {"radius": 0.5}
        if kind == "obj":
            values = {"filename": _write_ball(self.folder), "face_normals": self.chance(0.4)}
        return element("shape", kind, placed(scale, at, tilt, turn), self.material(), **values)

    def things(self, reach, largest):
        shapes = ""
        for number in range(self.rng.integers(1, 5)):
            size = self.between(0.4, 1) * largest
            places = [
                (self.between(-reach, reach), size * self.between(1.1, 1.6), self.between(0, reach))
                for _ in range(self.pick(1, 1, 1, 2, 3))
            ]
            if len(places) == 1:
                shapes += self.solid(places[0], size)
                continue
            members = self.solid((0, 0, 0), size) + self.solid((size, size / 2, 0), size / 3)
            shapes += f'<shape type="shapegroup" id="group{number}">{members}</shape>'
            for at in places:
                stretch = placed((1, self.between(0.6, 1), 1), at, turn=self.between(0, 360))
                shapes += element("shape", "instance", f'<ref id="group{number}"/>', stretch)
        return shapes


def _write_ball(folder):
    """A coarse mesh, whose shading normals are far from its faces'."""
    down, around = np.meshgrid(np.arange(7) * np.pi / 6, np.arange(8) * np.pi / 4, indexing="ij")
    points = np.stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])
    lines = [f"{tag} {x} {y} {z}" for tag in ("v", "vn") for x, y, z in points.reshape(3, -1).T]
    for row, column in np.ndindex(6, 8):
        a, b = (8 * row + 1 + step % 8 for step in (column, column + 1))
        faces = [(a, b, b + 8)] * (row > 0) + [(a, b + 8, a + 8)] * (row < 5)
        lines += ["f " + " ".join(f"{n}//{n}" for n in face) for face in faces]
    (folder / "ball.obj").write_text("\n".join(lines))
    return "ball.obj"


def random_case(seed, folder):
    """The path of a new scene file, and a sky on which stock Mitsuba converges there."""
    dice = _Dice(seed, folder)
    how = {
        "max_depth": dice.pick(*[-1] * 7, 2, 3, 4, 6, 8, 12, 24),
        "hides_sky": dice.chance(0.5),
        "sensor": dice.pick("perspective", "perspective", "thinlens"),
    }
    shapes = floor(dice.diffuse() if dice.is_plain or dice.chance(0.7) else dice.opaque())
    elevation_deg, azimuth_deg = dice.between(10, 85), dice.between(0, 360)
    if dice.chance(0.4):
        in_roof, is_glazed = dice.chance(0.4), not dice.is_matte and dice.chance(0.6)
        pane = is_glazed and (dice.glass() if dice.is_plain else dice.material())
        shapes += room(dice.diffuse(), dice.between(0.8, 2.4), pane, in_roof)
        shapes += dice.things(reach=1.2, largest=0.55)
        eye, target = (dice.between(-1.5, 1.5), 1.7, -1.6), (0, dice.between(0.5, 1.4), 1)
        if not in_roof and dice.chance(0.3):
            eye, target = (dice.between(-1.5, 1.5), 2.3, 1.9), (0, 1, -2)  # facing the window
        how["fov"] = 70.0
        if not in_roof and dice.chance(0.8):
            elevation_deg, azimuth_deg = dice.between(10, 55), dice.between(-50, 50)
    else:
        shapes += dice.things(reach=1.6, largest=1.0)
        if dice.chance(0.3):
            shapes += box(dice.material(), (-2.5, 0.01, -1.3), (2.5, dice.between(1, 3), -1.2))
        eye, target = (dice.between(-3, 3), dice.between(1, 6), 6), (0, 0.6, 0.5)
        how["sensor"] = dice.pick(*[how["sensor"]] * 3, "orthographic")
    path = folder / f"random_{seed}.xml"
    path.write_text(scene(shapes, eye, target, **how))
    diameter_deg = dice.between(16, 25) if dice.has_delta else 0.0
    return path, sunny(elevation_deg, azimuth_deg, diameter_deg=diameter_deg, rows=128)
