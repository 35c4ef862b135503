"""The array of nine white spheres on a ground, of Weber et al. and EverLight."""

import math

from iblrender.metrics import Metric, UndefinedError, published
from iblrender.metrics.comparison import Comparison
from iblrender.protocols.protocol import Protocol
from iblrender.rendered import Render
from iblrender.scene import ARRAY


def _rmse(reference: Render, candidate: Render) -> float:
    return published.rmse(reference.image, candidate.image, candidate.image.size)


def _si_rmse(reference: Render, candidate: Render) -> float:
    return published.scale_invariant_rmse(reference.image, candidate.image, candidate.image.size)


def _angular_deg(reference: Render, candidate: Render) -> float:
    """A black pixel is left out."""
    total, pixels = published.colour_angles_deg(reference.image, candidate.image)
    if not pixels:
        raise UndefinedError("no pixel is lit in both pictures")
    return total / pixels


def _psnr_db(reference: Render, candidate: Render) -> float:
    return published.psnr_db(reference.image, candidate.image)


def _mean_radiance(pair: Comparison) -> float:
    return pair.reference.illumination / (4 * math.pi)


# In the order of the columns of the papers' tables.
_METRICS = (
    Metric(
        f"{ARRAY}.si_rmse",
        _si_rmse,
        takes="renders",
        title="Scale-invariant RMSE",
        short="si-RMSE",
        unit="radiance",
        level=_mean_radiance,
        formula="the RMSE once c is scaled by Σcr / Σc²",
        caption="si-RMSE {}",
    ),
    Metric(
        f"{ARRAY}.rmse",
        _rmse,
        takes="renders",
        title="RMSE",
        unit="radiance",
        level=_mean_radiance,
        formula="√mean((c − r)²)",
    ),
    Metric(
        f"{ARRAY}.angular_deg",
        _angular_deg,
        takes="renders",
        title="Angular error",
        unit="deg",
        formula="mean angle between the RGB vectors of c and r",
        tolerance=0.1,
    ),
    Metric(
        f"{ARRAY}.psnr_db",
        _psnr_db,
        takes="renders",
        title="PSNR",
        unit="dB",
        formula="20 log10(largest value of c or r / RMSE), at most 100",
        ideal=published.PSNR_OF_EQUALS_DB,
        tolerance=0.25,
    ),
)

SPHERE_ARRAY = Protocol(
    "sphere-array",
    1,
    metrics=_METRICS,
    scenes=(ARRAY,),
    rank_by=_METRICS[0].name,
    headline=tuple(metric.name for metric in _METRICS),
    published_columns=tuple(metric.name for metric in _METRICS),
    whole_sphere=True,
    aggregate="median",
    extends=None,
)
