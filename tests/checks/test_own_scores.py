"""The project's own guard: no change may shift users' numbers without a new protocol version.

After raising the protocol's version, write the new version's file with IBLRENDER_UPDATE_SCORES=1.
"""

import json
import math
import os
from pathlib import Path

import pytest
from support import METRICS

from iblrender import compare
from iblrender.parametric import cie_sky, hosek_sky
from iblrender.protocols import STANDARD
from iblrender.sky.degrade import change_sun, clip

STORED = Path(__file__).with_name(f"scores-protocol-{STANDARD.version}.json")


def scores_of(reference, candidate):
    scores = compare(reference, candidate)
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
        # Its own numbers: a tolerance that is widened for users must not widen this guard.
        # Another processor draws the same samples, but may round a ray the other way.
        floor = 0.04 if name.endswith(("_deg", "delta_e")) else 0.007 if "rmse" in name else 0.003
        return floor + 0.0035 * abs(value)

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
    assert shifted(scores, json.loads(STORED.read_text())) == []


def test_only_the_metrics_that_say_so_have_moved_since_protocol_1(scores):
    first = json.loads(STORED.with_name("scores-protocol-1.json").read_text())
    kept = {
        pair: {name: value for name, value in own.items() if METRICS[name].since == 1}
        for pair, own in first.items()
    }
    assert shifted(scores, kept) == []


def test_a_shift_of_one_percent_would_be_noticed(scores):
    nudged = {
        pair: own | {"sphere.illumination_ev": 1.01 * own["sphere.illumination_ev"]}
        for pair, own in scores.items()
    }
    assert shifted(nudged, json.loads(STORED.read_text()))
