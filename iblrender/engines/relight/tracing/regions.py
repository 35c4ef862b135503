"""Regions: groups of patches, through which the light of an interior's spots bounces on."""

import numpy as np

from iblrender.base.arrays import FloatArray
from iblrender.engines.relight.interior import Interior
from iblrender.engines.relight.receivers import Receivers
from iblrender.engines.relight.spots import SpotResponse
from iblrender.engines.relight.tracing.patches import Patches, spread_through

_POINTS_PER_REGION = 1024  # a spot in a crease gives most of its light to a few regions
_RANK = 128  # light that has bounced twice is smooth


def unit_regions(patches: Patches) -> FloatArray:
    """The patches' radiance where one region has unit radiance, (3, patches, regions)."""
    member = patches.region[:, None] == np.arange(patches.region.max() + 1)
    return np.broadcast_to(member.astype(np.float32), (3, *member.shape))


def spot_response(interior: Interior, patches: Patches, pictures: FloatArray) -> SpotResponse:
    """`pictures` holds each region's light on the pixels, (3, pixels, regions)."""
    members: list[list[np.ndarray]] = [[] for _ in range(pictures.shape[2])]
    for region, of_patch in zip(patches.region, patches.members, strict=True):
        members[region].append(of_patch)
    chosen = spread_through([np.concatenate(parts) for parts in members], _POINTS_PER_REGION)

    rows = pictures.reshape(-1, pictures.shape[2])
    axes = np.linalg.eigh((rows.T @ rows).astype(np.float64))[1][:, -_RANK:].astype(np.float32)
    return SpotResponse(
        interior, Receivers.of(patches.pool[chosen]), axes.T.copy(), pictures @ axes
    )
