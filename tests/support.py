"""Skies with closed-form answers, built without iblrender's own geometry; and the command line."""

import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
from click.testing import CliRunner

from iblrender import Sky, read_sky, render
from iblrender.cli import main
from iblrender.engines.native import dr
from iblrender.metrics.sphere import headline_metric
from iblrender.protocols import STANDARD
from iblrender.sky.reading import write_sky

ROOT = Path(__file__).parent.parent
METRICS = {metric.name: metric.declaration for metric in (headline_metric([]), *STANDARD.metrics)}
COMMAND = [sys.executable, "-m", "iblrender"]
LUMINANCE = np.array([0.2126, 0.7152, 0.0722])


def direction(elevation_deg, azimuth_deg):
    up, around = np.radians(elevation_deg), np.radians(azimuth_deg)
    parts = np.cos(up) * np.sin(around), np.sin(up) + 0 * around, -np.cos(up) * np.cos(around)
    return np.stack(parts, axis=-1)


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.sum(a * b, axis=-1)))


def texels(rows):
    """The direction and the solid angle of each texel of a latlong map."""
    elevations = 90 - (np.arange(rows)[:, None] + 0.5) * 180 / rows
    azimuths = (np.arange(2 * rows) + 0.5) * 180 / rows - 180
    bands = -np.diff(np.cos(np.linspace(0, np.pi, rows + 1))) * np.pi / rows
    return direction(elevations, azimuths), np.repeat(bands[:, None], 2 * rows, axis=1)


def sun(elevation_deg, azimuth_deg=40.0, *, flux=1.0, diameter_deg=0.0, rows=256):
    """Radiance, (rows, 2 rows), of a disc or else of one texel; and its mean direction."""
    directions, solid_angles = texels(rows)
    away = degrees_between(directions, direction(elevation_deg, azimuth_deg))
    inside = away < diameter_deg / 2
    inside.flat[away.argmin()] = True
    radiance = inside * flux / solid_angles[inside].sum()
    return radiance, np.average(directions[inside], axis=0, weights=solid_angles[inside])


def sunny(elevation_deg=45.0, azimuth_deg=40.0, *, flux=6.0, sky=0.4, **how):
    """A white sun over a uniform sky."""
    return Sky(sun(elevation_deg, azimuth_deg, flux=flux, **how)[0] + sky)


def random_sun(rng, sizes=(16, 50, 128), widest_deg=25):
    """Anywhere, from faint to strong, in a map with one of these numbers of rows."""
    return sunny(
        rng.uniform(2, 88),
        rng.uniform(0, 360),
        flux=rng.choice([0.05, 1, 30]),
        diameter_deg=rng.choice([0, 4, widest_deg]),
        rows=int(rng.choice(sizes)),
    )


def cloudy(seed=0, rows=128, *, elevation_deg=40.0, azimuth_deg=70.0, flux=6.0):
    """A blue sky with patches of cloud and a yellow sun: nothing in it is symmetric."""
    directions, _ = texels(rows)
    rng = np.random.default_rng(seed)
    waves = np.sin(directions @ rng.normal(0, 3, (3, 6)) + rng.uniform(0, 6, 6)).mean(axis=-1)
    radiance = np.exp(1.5 * waves)[..., None] * [0.25, 0.35, 0.55] + waves[..., None] ** 2
    disc, _ = sun(elevation_deg, azimuth_deg, flux=flux, rows=rows)
    return Sky(radiance + disc[..., None] * [1.1, 1.0, 0.7])


def overcast(rows=64):
    return Sky((1 + 2 * np.abs(texels(rows)[0][..., 1])) / 3)


def real_skies(data, *kinds):
    """Each row of the table of real skies, and its sky."""
    rows = list(csv.DictReader((data / "skies.csv").read_text().splitlines()))
    chosen = [row for row in rows if not kinds or row["kind"] in kinds]
    assert chosen
    return [(row, read_sky(data / "skies" / row["file"])) for row in chosen]


def kernels_of(skies, scene, how):
    dr.kernel_history()  # empties it
    with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
        for sky in skies:
            render(sky, scene, **how)
    return {kernel["hash"] for kernel in dr.kernel_history() if "hash" in kernel}


def save(path, sky):
    write_sky(path, sky)
    return Path(path)


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def process(*arguments, **how):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **how)


def scene_xml(shapes, *, side=32, origin="0, 8, 0", sensor=None):
    """A user's scene, seen from above unless a sensor is given."""
    sensor = sensor or (
        '<sensor type="orthographic"><transform name="to_world"><scale x="2" y="2"/>'
        f'<lookat origin="{origin}" target="0, 0, 0" up="0, 0, -1"/></transform>'
    )
    film = f'<integer name="width" value="{side}"/><integer name="height" value="{side}"/>'
    sensor += f'<film type="hdrfilm">{film}</film></sensor>'
    return f'<scene version="3.0.0">{sensor}{shapes}</scene>'


def diffuse(albedo):
    return f'<bsdf type="diffuse"><rgb name="reflectance" value="{albedo}"/></bsdf>'


def ball(material, centre="0, 1, 0", radius=1):
    return (
        f'<shape type="sphere"><point name="center" value="{centre}"/>'
        f'<float name="radius" value="{radius}"/>{material}</shape>'
    )


def ground(albedo=0.5, reach=500):
    return (
        f'<shape type="rectangle"><transform name="to_world"><scale value="{reach}"/>'
        f'<rotate x="1" angle="-90"/></transform>{diffuse(albedo)}</shape>'
    )
