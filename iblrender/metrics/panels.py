"""Whether surfaces keep their apparent albedo and colour."""

import numpy as np

from iblrender.metrics import pixels
from iblrender.metrics.metric import Metric
from iblrender.metrics.sphere import LIGHT_SIDES, picture_metric
from iblrender.rendered import Render


def _delta_e(reference: Render, candidate: Render) -> float:
    on_panel = np.flatnonzero(reference.layout.panel >= 0)
    panel = reference.layout.panel.ravel()[on_panel]

    def mean_colours(render: Render) -> np.ndarray:
        sums = [np.bincount(panel, channel) for channel in render.image.reshape(-1, 3)[on_panel].T]
        return np.asarray(np.stack(sums, axis=1) / np.bincount(panel)[:, None])

    white = reference.ground_irradiance / np.pi
    return pixels.delta_e(mean_colours(reference), mean_colours(candidate), white)


PANEL_METRICS = (
    Metric(
        "panels.illumination_ev",
        pixels.illumination_ev,
        mask=lambda render: render.layout.level,
        title="Apparent albedo",
        unit="EV",
        formula="log2(c / r) of the mean luminance of the level panels",
        tolerance=0.02,
        limit=0.05,
        sides=LIGHT_SIDES,
    ),
    Metric(
        "panels.delta_e",
        _delta_e,
        takes="renders",
        title="Colour of surfaces",
        unit="ΔE",
        formula="Mean CIEDE2000 of the patches; white is level ground of albedo 1 under r",
        tolerance=0.3,
        caption="ΔE {}",
    ),
    picture_metric("panels"),
)
