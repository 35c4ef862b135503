"""Everything that is traced of a scene, once, and its form on disk."""

from dataclasses import dataclass

import numpy as np

from iblrender.base.arrays import FloatArray, IntArray
from iblrender.engines.bins import choose_bin_sizes
from iblrender.engines.cache import load_or_trace
from iblrender.engines.loading import Description, load
from iblrender.engines.relight.links import Links
from iblrender.engines.relight.receivers import DeviceReceivers, Receivers, trace_pixels
from iblrender.engines.relight.spots import SpotResponse
from iblrender.engines.relight.stored import flattened, rebuilt
from iblrender.engines.relight.tracing.response import Response, trace_response
from iblrender.engines.relight.tracing.views import trace_views


@dataclass(frozen=True, eq=False)
class TracedScene:
    pixels: Receivers
    response: Response
    open_sky: Links
    mirrored_sky: Links
    bins: Links
    """Their sources are places in `bin_keys`."""
    bin_keys: IntArray
    bin_sizes: FloatArray
    spots: SpotResponse | None
    """Only in an enclosed scene."""


def traced_scene(description: Description) -> TracedScene:
    arrays = load_or_trace(description, "relight", lambda: flattened(_trace(description)))
    traced: TracedScene = rebuilt(TracedScene, arrays)
    return traced


def _trace(description: Description) -> TracedScene:
    scene = load(description)
    pixels = trace_pixels(scene, description.pixels)
    sizes = choose_bin_sizes(scene)
    views = trace_views(scene, pixels, sizes)
    bins = views.bins()
    bin_keys, places = np.unique(bins.source, return_inverse=True)
    response, spots = trace_response(scene, description, DeviceReceivers(pixels))
    return TracedScene(
        pixels,
        response,
        views.open_sky.in_runs(),
        views.mirrored_sky.in_runs(),
        Links(bins.pixel, places.astype(np.uint32), bins.weight).in_runs(),
        bin_keys,
        np.array([sizes.surface, sizes.sky]),
        spots,
    )
