"""Aggregates, on rows made up for the purpose."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from iblrender import Metric, Protocol
from iblrender.metrics import Undefined
from iblrender.scoring.plan import Options, make_plan
from iblrender.scoring.results import blank_overview, summarise
from iblrender.scoring.scores import Row, Scores
from iblrender.scoring.statistics import intervals_of
from iblrender.settings import Settings
from iblrender.tables.cells import column
from iblrender.tables.scores import ranking

NAME = "sky.error"
LOST, DULL = Undefined("lost", "candidate"), Undefined("dull", "reference")
RATIO = {"unit": "ratio", "ideal": 1.0}


def overview_of(declared=None, levels=None, folders=None, how="mean", common=False, **methods):
    """A value is a number, why there is none, or None for a sky that failed."""
    metric = Metric(NAME, max, sides=("", ""), **(declared or {}))
    protocol = Protocol("test", metrics=[metric], extends=None, aggregate=how)

    def row(method, sky, value):
        if value is None:
            return Row(method, str(sky), failure="broken")
        scores = Scores({NAME: None}, {NAME: value})
        if not isinstance(value, Undefined):
            scores = Scores({NAME: float(value)}, levels={NAME: levels[sky]} if levels else {})
        return Row(method, str(sky), scores, groups={"folder": folders[sky]} if folders else {})

    rows = [row(m, sky, value) for m, values in methods.items() for sky, value in enumerate(values)]
    plan = make_plan(protocol, Settings(), Options(common_skies=common))
    return summarise(blank_overview(plan), rows, list(methods))


def ranks(overview):
    return {method: entry.rank for method, entry in overview.methods.items()}


def test_too_bright_and_too_dark_never_cancel():
    overview = overview_of(wild=[1, -1] * 5, steady=[0.2] * 10)
    wild = overview.methods["wild"].metrics[NAME]
    assert (wild.mean, wild.mean_size) == (0, 1)
    assert overview.best == {NAME: ["steady"]}


def test_methods_are_tied_where_the_paired_interval_spans_zero():
    rng = np.random.default_rng(0)
    hard = rng.uniform(1, 9, 40)
    noisy, behind = hard + rng.normal(0, 0.5, 40), hard + 0.2 + rng.normal(0, 0.05, 40)
    assert ranks(overview_of(a=hard, b=noisy, c=behind)) == {"a": 1, "b": 1, "c": 3}


@given(st.integers(0, 1000))
def test_ranks_never_fall_down_the_table(seed):
    rng = np.random.default_rng(seed)
    methods = {name: rng.normal(rng.uniform(2, 2.3), rng.choice([0.01, 1]), 12) for name in "abcde"}
    places = list(ranks(overview_of(**methods)).values())
    assert all(rank in (place, places[place - 2]) for place, rank in enumerate(places[1:], 2))
    assert places == sorted(places)


def test_a_failure_costs_only_its_owner():
    methods = {"flaky": [0.1, None, None, None], "sound": [0.5, 1, 1, 1], "absent": [0.2, 0.2]}
    overview = overview_of(**methods)
    assert ranks(overview) == {"sound": 1, "absent": 2, "flaky": 3}
    assert column(overview, NAME) == {"sound": "0.875", "absent": "0.200 n=2", "flaky": "0.100 n=1"}
    assert overview.best == {NAME: ["sound"]}
    assert [row[1] for row in ranking(overview).rows] == ["sound", "absent †", "flaky †"]
    assert [gap.count for gap in overview.differences] == [2, 1, 1]

    common = overview_of(**methods, common=True)
    assert list(common.methods) == ["flaky", "absent", "sound"]
    assert common.protocol == "test-1/common-skies"


def test_a_mean_over_survivors_never_wins_and_shows_its_count():
    overview = overview_of(lost=[0.0, LOST, LOST, DULL], honest=[1, 1, 1, DULL])
    assert list(overview.methods) == ["honest", "lost"]
    assert column(overview, NAME) == {"honest": "1.000 n=3", "lost": "0.000 n=1"}
    assert overview.best == {NAME: ["honest"]}


def test_the_only_value_in_a_column_is_not_marked():
    assert overview_of(lost=[LOST, LOST], honest=[1, 1]).best == {NAME: []}


def test_the_mark_goes_to_the_printed_number_nearest_the_ideal():
    overview = overview_of(RATIO, levels=[1, 9], steady=[0.776, 0.776], wild=[0.26, 0.9])
    assert column(overview, NAME) == {"steady": "0.776", "wild": "0.836"}
    assert overview.best == {NAME: ["wild"]}
    assert "distance from 1" in ranking(overview).header[2]
    assert overview_of(a=[0.1001] * 2, b=[0.1002] * 2).best == {NAME: ["a", "b"]}


def test_the_papers_column_is_a_ratio_of_means_of_the_skies_that_define_it():
    overview = overview_of(RATIO, levels=[1, 9, -8], m=[2, 1 / 3, DULL])
    assert overview.methods["m"].metrics[NAME].ratio_of_means == 0.5


def test_a_protocol_may_rank_by_the_median():
    overview = overview_of(how="median", spiky=[1] * 20 + [99], even=[2] * 21)
    assert ranks(overview) == {"spiky": 1, "even": 2}
    assert column(overview, NAME) == {"spiky": "1.000", "even": "2.00"}


@pytest.mark.parametrize(
    ("folders", "unit"), [(["sunny", "dull"], "sky"), (["20140601", "20140602"], "folder")]
)
def test_days_are_resampled_whole_but_two_kinds_of_sky_are_not(folders, unit):
    assert overview_of(folders=folders * 5, m=range(10)).resampled_by == unit


def test_intervals_cover_the_truth_when_frames_of_a_day_are_alike():
    rng = np.random.default_rng(0)
    values = np.repeat(rng.normal(size=(12, 400)), 10, axis=0) + 0.1 * rng.normal(size=(120, 400))

    def coverage(groups):
        low, high = intervals_of(values, list(map(str, groups))).T
        return np.mean((low < 0) & (high > 0))

    assert coverage(np.arange(120) // 10) == pytest.approx(0.95, abs=0.03)
    assert coverage(np.arange(120)) < 0.6


def test_intervals_cover_the_true_median():
    values = np.random.default_rng(0).normal(size=(41, 100))
    low, high = intervals_of(values, list(map(str, range(41))), "median").T
    assert np.mean((low < 0) & (high > 0)) == pytest.approx(0.95, abs=0.05)
