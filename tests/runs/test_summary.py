"""Aggregates, on rows made up for the purpose."""

import numpy as np
import pytest

from iblrender.metrics import Metric
from iblrender.runs.run import Row
from iblrender.runs.summary import summarise
from iblrender.scoring.statistics import mean_intervals


def summary_of(name="x.error_ev", facts=None, folders=None, **methods):
    metric = Metric(name, "", "EV", "sky", None, formula="", tolerance=0, sides=("", ""))
    rows = []
    for method, values in methods.items():
        for sky, value in enumerate(values):
            known = {"sun_elevation_deg": None} | (facts[sky] if facts else {})
            record = {
                "values": {name: value},
                "reasons": {},
                "standard_errors": {},
                "facts": known,
                "findings": [],
            }
            rows.append(
                Row(
                    method,
                    str(sky),
                    {"folder": folders[sky]} if folders else {},
                    "",
                    (),
                    None,
                    record,
                )
            )
    return summarise(rows, list(methods), [metric], name)


def test_too_bright_and_too_dark_never_cancel():
    summary = summary_of(wild=[1, -1] * 5, steady=[0.2] * 10)
    wild = summary["methods"]["wild"]["metrics"]["x.error_ev"]
    assert (wild["mean"], wild["mean_size"]) == (0, 1)
    assert summary["best"] == {"x.error_ev": ["steady"]}


def test_methods_are_tied_where_the_paired_interval_spans_zero():
    rng = np.random.default_rng(0)
    hard = rng.uniform(1, 9, 40)
    ranks = summary_of(
        a=hard, b=hard + rng.normal(0, 0.5, 40), c=hard + 0.2 + rng.normal(0, 0.05, 40)
    )
    assert {m: e["rank"] for m, e in ranks["methods"].items()} == {"a": 1, "b": 1, "c": 3}


def test_leaving_a_value_undefined_never_wins():
    summary = summary_of(lost=[0.0, None, None], honest=[1.0, 1.0, 1.0])
    assert list(summary["methods"]) == ["honest", "lost"]


def test_the_papers_column_is_a_ratio_of_means():
    facts = [{"illumination": [1, 2]}, {"illumination": [9, 3]}]
    summary = summary_of("sky.illumination_ratio", facts, m=[2, 1 / 3])
    assert summary["methods"]["m"]["metrics"]["sky.illumination_ratio"]["ratio_of_means"] == 0.5


def test_a_sky_that_leaves_the_ratio_undefined_is_left_out_of_it():
    summary = summary_of("sky.ev_ratio", [{"ev": [10, 9]}, {"ev": [-8, -1]}], m=[0.9, None])
    assert summary["methods"]["m"]["metrics"]["sky.ev_ratio"]["ratio_of_means"] == 0.9


def test_a_method_is_tied_with_the_best_that_it_cannot_be_told_from():
    wild = 1.06 + np.tile([0.9, -0.9], 10)
    summary = summary_of(a=[1.0] * 20, b=[1.05] * 20, c=wild)
    assert {m: e["rank"] for m, e in summary["methods"].items()} == {"a": 1, "b": 2, "c": 1}


@pytest.mark.parametrize(
    ("folders", "unit"), [(["sunny", "dull"], "sky"), (["20140601", "20140602"], "folder")]
)
def test_days_are_resampled_whole_but_two_kinds_of_sky_are_not(folders, unit):
    assert summary_of(folders=folders * 5, m=range(10))["resampled_by"] == unit


def test_intervals_cover_the_truth_when_frames_of_a_day_are_alike():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(12, 400)), 10, axis=0) + 0.1 * rng.normal(size=(120, 400))

    def coverage(groups):
        low, high = mean_intervals(values, list(map(str, groups))).T
        return np.mean((low < 0) & (high > 0))

    assert coverage(np.arange(120) // 10) == pytest.approx(0.95, abs=0.03)
    assert coverage(np.arange(120)) < 0.6
