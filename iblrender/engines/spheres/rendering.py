"""Renders of the analytic scenes: made from a light, or read from the files that Blender wrote."""

from functools import cache
from pathlib import Path

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.base.blas import one_blas_thread
from iblrender.base.errors import InputError
from iblrender.engines.sources import source_digest
from iblrender.engines.spheres.frames import ARRAY_FRAME, BALL_FRAME, BALL_MAP, BALL_PICTURE
from iblrender.images import HDR_SUFFIXES, read_image
from iblrender.lighting import Light
from iblrender.rendered import Layout, Render
from iblrender.scene import ARRAY, Scene
from iblrender.settings import ANALYTIC, Settings
from iblrender.sky import Sky
from iblrender.sky.resample import resample

VARIANT = "scalar"
"""They run in NumPy, so like Mitsuba's scalar variant they need neither LLVM nor a GPU."""


def require_fitting(scene: Scene, settings: Settings) -> None:
    if not settings.whole_sphere:
        protocol = "sphere-array" if scene.name == ARRAY else "three-spheres"
        raise InputError(
            f"{scene.name}: is lit from the whole sphere. "
            f"Compare with --protocol {protocol}, or give --whole-sphere."
        )
    if settings.engine or settings.resolution:
        option = "--engine" if settings.engine else "--resolution"
        raise InputError(
            f"{scene.name}: its published protocol fixes how it is rendered. Drop {option}."
        )


def picture_shape(scene: str) -> tuple[int, int]:
    return ARRAY_FRAME if scene == ARRAY else BALL_PICTURE


def digest() -> str:
    """These scenes are code, not files."""
    return source_digest(__name__)


def render_analytic(light: Light, scene: str) -> Render:
    # SciPy is slow to import, and most commands need none of this.
    from iblrender.engines.spheres.array import render_array
    from iblrender.engines.spheres.balls import render_ball

    with one_blas_thread():
        if scene == ARRAY:
            image = render_array(light.dome)
        else:
            image = render_ball(resample(light.sky, "latlong", *BALL_MAP).radiance, scene)
        return Render(image, scene, ANALYTIC, VARIANT, light.sky.irradiance_rgb, _Mask(scene))


def warm(scene: str) -> None:
    """Put in the disk cache whatever the scene needs traced."""
    render_analytic(Light(Sky(np.ones((*BALL_MAP, 3))), whole_sphere=True), scene)


def read_render(path: Path, scene: str) -> Render:
    """A picture of the scene as the published scripts save it, or as iblrender does."""
    if path.suffix.lower() not in HDR_SUFFIXES:
        raise InputError(f"{path}: a stored render must be linear and unclipped. Give its .exr.")
    image, frame = read_image(path), ARRAY_FRAME if scene == ARRAY else BALL_FRAME
    if image.shape[:2] not in (frame, picture_shape(scene)):
        raise InputError(
            "{}: is {}×{} (height × width), but a render of {} is {}×{}.".format(
                path, *image.shape[:2], scene, *frame
            )
        )
    mask = _Mask(scene)
    # The denoiser leaves faint light outside the ball, which the published scores mask out.
    image = np.where(mask.layout.scored[..., None], _middle(image, *picture_shape(scene)), 0)
    if not (np.isfinite(image).all() and image.max() > 0):
        raise InputError(f"{path}: is black, or holds NaN or inf. Render it again.")
    return Render(np.maximum(image, 0), scene, "stored", VARIANT, np.full(3, np.nan), mask)


def _middle(image: FloatArray, height: int, width: int) -> FloatArray:
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    return image[top : top + height, left : left + width]


class _Mask:
    def __init__(self, scene: str) -> None:
        self.scene = scene

    @property
    def layout(self) -> Layout:
        return _layout(self.scene)


@cache
def _layout(scene: str) -> Layout:
    from iblrender.engines.spheres.balls import ball_mask

    scored = np.ones(ARRAY_FRAME, bool) if scene == ARRAY else ball_mask()
    nowhere = np.zeros_like(scored)
    albedo = np.broadcast_to(np.float32(np.nan), (*scored.shape, 3))
    return Layout(scored, nowhere, scored, np.full(scored.shape, -1), nowhere, albedo)
