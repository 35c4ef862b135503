"""The mirror, matte silver and diffuse balls of StyleLight and DiffusionLight."""

import math
from collections.abc import Iterator

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.spheres.frames import BALL_FRAME, BALL_MAP
from iblrender.metrics import Metric, UndefinedError, published
from iblrender.metrics.metric import Side
from iblrender.protocols.protocol import Protocol
from iblrender.rendered import Render
from iblrender.scene import BALLS
from iblrender.sky import Sky
from iblrender.sky.bands import block_means
from iblrender.sky.resample import matching_height, resample

_GAMMA, _MEDIAN = 2.4, 0.5


def prepare(sky: Sky) -> Sky:
    """Shrunk, gamma-encoded and scaled to a median of 0.5. That map is then taken as light."""
    sky.require_whole_sphere()
    if sky.projection != "latlong":
        sky = resample(sky, "latlong", matching_height(sky, "latlong"))
    encoded = block_means(sky.radiance, *BALL_MAP) ** (1 / _GAMMA)
    # Sorting first is far quicker than selecting among many equal values.
    rising = np.sort(encoded[encoded > 0])
    median = (rising[len(rising) // 2] + rising[(len(rising) - 1) // 2]) / 2
    return sky.with_radiance(encoded * (_MEDIAN / median))


def _pixels(render: Render) -> int:
    """The published sums run over three channels but count pixels: √3 times the usual RMSE."""
    return int(np.count_nonzero(render.layout.scored))


def _rmse(reference: Render, candidate: Render) -> float:
    return published.rmse(reference.image, candidate.image, _pixels(candidate))


def _si_rmse(reference: Render, candidate: Render) -> float:
    return published.scale_invariant_rmse(reference.image, candidate.image, _pixels(candidate))


def _angular_deg(reference: Render, candidate: Render) -> float:
    """A black pixel counts as an angle of zero."""
    return published.colour_angles_deg(reference.image, candidate.image)[0] / _pixels(candidate)


def _normalised_rmse(reference: Render, candidate: Render) -> float:
    def normalised(render: Render, side: Side) -> FloatArray:
        white = published.white_level(render.image, 3 * math.prod(BALL_FRAME))
        if not white:
            raise UndefinedError(f"the {side}'s ball is nearly all black", side)
        return render.image / white

    pictures = normalised(reference, "reference"), normalised(candidate, "candidate")
    return published.rmse(*pictures, _pixels(candidate))


def _metrics_of(ball: str) -> Iterator[Metric]:
    name = ball.replace("_", " ").capitalize()
    yield Metric(
        f"{ball}.rmse",
        _rmse,
        takes="renders",
        title="RMSE",
        short=f"{name} RMSE",
        formula="√(Σ(c − r)² / pixels), summed over the channels too",
    )
    yield Metric(
        f"{ball}.si_rmse",
        _si_rmse,
        takes="renders",
        title="Scale-invariant RMSE",
        short=f"{name} si-RMSE",
        formula="the RMSE once c is scaled by Σcr / Σc²",
        caption="si-RMSE {}",
        tolerance=0.005,
    )
    yield Metric(
        f"{ball}.angular_deg",
        _angular_deg,
        takes="renders",
        title="Angular error",
        short=f"{name} angular error",
        unit="deg",
        formula="mean angle between the RGB vectors of c and r",
        tolerance=0.1,
    )
    yield Metric(
        f"{ball}.normalised_rmse",
        _normalised_rmse,
        takes="renders",
        title="Normalised RMSE",
        short=f"{name} normalised RMSE",
        formula="the RMSE once each picture is divided by its frame's 99.9th percentile",
    )


THREE_SPHERES = Protocol(
    "three-spheres",
    1,
    metrics=[metric for ball in BALLS for metric in _metrics_of(ball)],
    scenes=BALLS,
    rank_by="diffuse.si_rmse",
    headline=tuple(f"{ball}.si_rmse" for ball in reversed(BALLS)),
    published_columns=tuple(
        f"{ball}.{score}"
        for score in ("si_rmse", "angular_deg", "normalised_rmse")
        for ball in reversed(BALLS)
    ),
    prepare=prepare,
    whole_sphere=True,
    aggregate="mean",
    extends=None,
)
