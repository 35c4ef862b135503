"""A pair's pictures in a few kilobytes each, at any exposure, for the report."""

import io
import math
import zlib
from collections.abc import Callable
from functools import cache

import numpy as np
from msgspec import Struct

from iblrender.base.arrays import FloatArray
from iblrender.scoring.measuring import LitSky, StoredSky
from iblrender.scoring.pictures import SIDES, Pictures, exposure_of, scene_names, sky_picture
from iblrender.scoring.plan import Plan

KNEE = 0.02  # of display white: codes are linear below it and logarithmic above
_LARGEST_SIDE = 256
_BRIGHTEST = 1e37  # times the knee: float32 holds little more


class Coded(Struct, frozen=True):
    """A PNG whose code c stands for KNEE × sinh(c × top / 255) times display white."""

    png: bytes
    top: float


Preview = dict[str, tuple[Coded, Coded]]
"""The reference's and the candidate's picture of the sky, then of each scene."""


def previewer(plan: Plan) -> Callable[[LitSky | StoredSky, LitSky], Preview]:
    """For one batch. It renders nothing, and encodes a reference once for all its candidates."""

    @cache
    def views(lit: LitSky | StoredSky, gain: float) -> dict[str, Coded]:
        sky = {"sky": sky_picture(lit, plan, _LARGEST_SIDE)} if isinstance(lit, LitSky) else {}
        scenes = {scene.name: lit.renders[scene.name].image for scene in plan.scenes}
        return {name: _coded(picture, gain) for name, picture in (sky | scenes).items()}

    def preview(reference: LitSky | StoredSky, candidate: LitSky) -> Preview:
        gain = exposure_of(reference, plan)
        truth, own = views(reference, gain), views(candidate, gain)
        return {name: (truth[name], own[name]) for name in truth}

    return preview


def preview_of(pictures: Pictures) -> Preview:
    gain = float(pictures["exposure"])
    parts = {"sky": "sky"} | {name: f"scene/{name}" for name in scene_names(pictures)}
    sides = {
        name: [_coded(pictures[f"{side}/{part}"], gain) for side in SIDES]
        for name, part in parts.items()
        if f"reference/{part}" in pictures
    }
    return {name: (reference, candidate) for name, (reference, candidate) in sides.items()}


def _coded(radiance: FloatArray, gain: float) -> Coded:
    from PIL import Image  # imageio would take twice as long, looking for its plugins

    step = min(math.ceil(max(radiance.shape) / _LARGEST_SIDE), *radiance.shape[:2])
    if step > 1:
        rows, columns = (side // step for side in radiance.shape[:2])
        whole_blocks = radiance[: rows * step, : columns * step]
        radiance = whole_blocks.reshape(rows, step, columns, step, 3).mean(axis=(1, 3))
    with np.errstate(over="ignore"):
        stretched = np.arcsinh((radiance * np.float32(gain / KNEE)).clip(0, _BRIGHTEST))
    top = max(float(stretched.max()), math.asinh(1 / KNEE))
    codes = (stretched * (255 / top) + 0.5).astype(np.uint8)
    # Run-length deflate packs smooth renders nearly as well as the default, in a third of the time.
    png = io.BytesIO()
    Image.fromarray(codes).save(png, "png", compress_type=zlib.Z_RLE)
    return Coded(png.getvalue(), top)
