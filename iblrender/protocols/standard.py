"""iblrender's own protocol."""

from functools import partial

from iblrender.metrics.glass import GLASS_METRICS
from iblrender.metrics.panels import PANEL_METRICS
from iblrender.metrics.shadow import SHADOW_METRICS
from iblrender.metrics.sky import SKY_METRICS
from iblrender.metrics.sphere import HEADLINE, shading_metrics
from iblrender.protocols.protocol import Protocol
from iblrender.scene import SCORED_SCENES

STANDARD = Protocol(
    "iblrender",
    2,  # raised by any change to a scene or a metric that shifts users' numbers
    metrics=(
        *SKY_METRICS,
        *shading_metrics("sphere"),
        *PANEL_METRICS,
        *SHADOW_METRICS,
        *GLASS_METRICS,
    ),
    scenes=SCORED_SCENES,
    other_scenes=partial(shading_metrics, since=2),
    rank_by=HEADLINE,
    headline=(
        HEADLINE,
        "sphere.illumination_ev",
        "shadow.depth_ev",
        "shadow.direction_deg",
        "shadow.softness_deg",
    ),
    published_columns=(  # Table 1 of Maquignaz's paper
        "sky.ldr_l1",
        "sky.hdr_l1",
        "sky.lpips",
        "sky.clip_iqa",
        "sky.ev_ratio",
        "sky.illumination_ratio",
    ),
    extends=None,
    of_skies=True,
)
