"""The project's own guard: no change may shift users' numbers without a new protocol version.

After raising PROTOCOL_VERSION, write the new version's file with IBLRENDER_UPDATE_SCORES=1.
"""

import json
import math
import os
from pathlib import Path

import pytest

from iblrender import compare, render
from iblrender.metrics import PROTOCOL_VERSION, metrics_for, pixels
from iblrender.metrics.metric import engine_bound
from iblrender.parametric import cie_sky, hosek_sky
from iblrender.scene import SCORED_SCENES, find_scenes
from iblrender.sky.degrade import change_sun, clip

STORED = Path(__file__).with_name(f"scores-protocol-{PROTOCOL_VERSION}.json")
METRICS = {metric.name: metric.declaration() for metric in metrics_for(find_scenes(SCORED_SCENES))}


def scores_of(reference, candidate):
    stages = (render(sky, "stage").image for sky in (reference, candidate))
    scores = {**compare(reference, candidate), "stage": pixels.rms_ev(*stages)}
    return {name: None if math.isnan(value) else round(value, 5) for name, value in scores.items()}


@pytest.fixture(scope="module")
def scores(jit):
    noon, evening = hosek_sky(60, 20), hosek_sky(9, 250, turbidity=4)
    pairs = {
        "clipped": (noon, clip(noon, 2000)),
        "smeared and moved": (noon, change_sun(noon, diameter_deg=8, shift_deg=6)),
        "hazier and higher": (evening, hosek_sky(14, 240, turbidity=7)),
        "overcast": (cie_sky(sky_type=1), cie_sky(30, 100, sky_type=12, sun_share=0.5)),
    }
    return {name: scores_of(*pair) for name, pair in pairs.items()}


def shifted(scores, stored):
    def allowed(name, value):
        # Another processor draws the same samples, but may round a ray the other way.
        bound = engine_bound(METRICS.get(name, METRICS["glass.rms_ev"]), value)
        return bound / 4 + 1e-3 * max(abs(value), 1)

    return [
        (pair, name, before, now)
        for pair in stored
        for name, before in stored[pair].items()
        if ((now := scores[pair][name]) is None) != (before is None)
        or (now is not None and abs(now - before) > allowed(name, before))
    ]


def test_no_score_has_shifted(scores):
    if os.environ.get("IBLRENDER_UPDATE_SCORES") and not STORED.exists():
        STORED.write_text(json.dumps(scores, indent=1, sort_keys=True) + "\n")
    stored = json.loads(STORED.read_text())
    assert {pair: set(own) for pair, own in scores.items()} == {
        p: set(own) for p, own in stored.items()
    }
    assert shifted(scores, stored) == []


def test_a_shift_of_one_percent_would_be_noticed(scores):
    nudged = {
        pair: own | {"sphere.illumination_ev": 1.01 * own["sphere.illumination_ev"]}
        for pair, own in scores.items()
    }
    assert shifted(nudged, json.loads(STORED.read_text()))
