"""A sunny sky, and copies of it spoiled as generative models spoil theirs."""

from pathlib import Path

from iblrender.parametric import hosek_sky
from iblrender.sky.degrade import change_sun, clip
from iblrender.sky.reading import write_sky

_CLIP_LEVEL = 16  # a thousandth of the sun, and still far above display white


def write_demo_skies(folder: Path) -> tuple[Path, dict[str, Path]]:
    """The truth's file, and each candidate's by its label."""
    truth = hosek_sky(elevation_deg=50, azimuth_deg=-35)
    candidates = {
        "sun clipped": clip(truth, _CLIP_LEVEL),
        "sun smeared": change_sun(truth, diameter_deg=20),
        "sun misplaced": change_sun(truth, shift_deg=20),
    }
    paths = {label: folder / f"{label.replace(' ', '-')}.exr" for label in candidates}
    for label, sky in candidates.items():
        write_sky(paths[label], sky)
    write_sky(folder / "clear-sky.exr", truth)
    return folder / "clear-sky.exr", paths
