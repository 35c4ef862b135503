import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import cloudy

from iblrender import InputError, Metric, Protocol, compare, score
from iblrender.sky.degrade import clip, expose, rotate

torch = pytest.importorskip("torch", reason="needs the torch extra")
from iblrender.torch import LightingLoss, LightingMetric  # noqa: E402

SCENES = ["shadow"]


@pytest.fixture(scope="module")
def skies(jit):
    """Predictions and targets: too bright, too dark, sunless, black, and turned."""
    truths = [cloudy(number, 32) for number in range(5)]
    seen = expose(truths[0], 1), expose(truths[1], -1), clip(truths[2], 2), *truths[3:]
    prediction, target = (
        torch.tensor(np.stack([sky.radiance for sky in side])).permute(0, 3, 1, 2)
        for side in ((*seen[:4], rotate(seen[4], 20)), truths)
    )
    prediction[3] = 0
    return prediction, target


@pytest.fixture(scope="module")
def expected(skies):
    metric = LightingMetric(scenes=SCENES)
    metric.update(*skies)
    return metric.compute()


def assert_same(logged, expected):
    torch.testing.assert_close(logged, expected, equal_nan=True)


def test_one_pair_gives_the_numbers_of_compare(skies):
    prediction, target = (side[4:] for side in skies)
    logged, scores = LightingMetric()(prediction, target), compare(target, prediction)
    assert {name: logged[name].item() for name in scores} == pytest.approx(dict(scores), rel=1e-6)
    assert logged["shadow.direction_deg"] > 10


def test_a_set_gives_the_aggregates_of_score(skies, expected):
    entry = score(*skies[::-1], scenes=SCENES).overview.methods["candidate"]
    for name, aggregate in entry.metrics.items():
        assert expected[name] == pytest.approx(aggregate.mean, rel=1e-5, abs=1e-6)
        assert expected[f"{name}.count"] == aggregate.count
    assert expected["shadow.depth_ev.size"] == pytest.approx(
        entry.metrics["shadow.depth_ev"].mean_size
    )
    tallies = "scored", "failed", "missed_shadows", "shadow.direction_deg.count"
    assert [expected[name] for name in tallies] == [4, 1, 1, 3]


def test_opposite_errors_cancel_in_the_mean_but_not_in_the_size(skies):
    logged = LightingMetric(scenes=["sphere"])(*(side[:2] for side in skies))
    assert logged["sphere.illumination_ev"] == pytest.approx(0, abs=1e-3)
    assert logged["sphere.illumination_ev.size"] == pytest.approx(1, abs=1e-3)
    assert "missed_shadows" not in logged


def test_a_protocol_brings_its_own_metric_and_its_median():
    gain = Metric("sky.gain", lambda reference, candidate: candidate.mean() / reference.mean())
    metric = LightingMetric(
        protocol=Protocol("ours", metrics=[gain], aggregate="median"), scenes=[]
    )
    target = torch.ones(3, 3, 8, 16)
    assert metric(target * torch.tensor([1, 2, 9]).view(3, 1, 1, 1), target)["sky.gain"] == 2


@pytest.mark.parametrize("level", [0.0, -1.0, float("nan"), float("inf")])
def test_a_bad_output_is_counted_and_stops_nothing(skies, level, caplog):
    metric, target = LightingMetric(scenes=SCENES), skies[1][:2]
    logged = metric(torch.full_like(target, level), target)
    assert (logged["failed"], logged["lighting.rms_ev.count"]) == (2, 0)
    assert logged["lighting.rms_ev"].isnan()
    assert caplog.text.count("counted in `failed`") == 1
    metric.update(target, target)
    assert [metric.compute()[name] for name in ("failed", "scored", "lighting.rms_ev")] == [2, 2, 0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("level", [1e-44, 1e-30, 1e30, 3e38])
def test_a_diverged_output_stops_nothing_and_never_looks_good(skies, level):
    target = skies[1][:1]
    logged = LightingMetric()((target.double() / target.max() * level).float(), target)
    assert not logged["lighting.rms_ev"] < 5


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_any_float_type_under_autocast_and_with_a_graph(skies, dtype):
    target = skies[1][:1].to(dtype)
    model = torch.nn.ModuleDict({"metric": LightingMetric(scenes=["sphere"])}).to(dtype)
    with torch.autocast("cpu", torch.bfloat16):
        logged = model.metric(target.clone().requires_grad_() * 2, target)
    assert logged["sphere.illumination_ev"].item() == pytest.approx(1, abs=1e-5)
    assert not model.state_dict()


def test_it_survives_pickling_and_resets(skies, expected):
    metric = LightingMetric(scenes=iter(SCENES))
    metric.update(*(side[:2] for side in skies))
    metric = pickle.loads(pickle.dumps(metric.clone()))
    for part in slice(2, 2), slice(2, None):
        metric.update(*(side[part] for side in skies))
    assert_same(metric.compute(), expected)
    metric.reset()
    with pytest.warns(UserWarning, match="before"):
        assert metric.compute()["scored"] == 0


def test_the_callers_mistakes_are_refused():
    metric, square = LightingMetric(scenes=[]), torch.ones(2, 3, 8, 8)
    for pair, message in [
        ((square, square), "a square does not tell"),
        ((torch.ones(2, 8, 16, 3),) * 2, r"\(B, 3, H, W\)"),
        ((torch.ones(2, 3, 8, 16, dtype=torch.uint8),) * 2, "floats"),
        ((torch.ones(1, 3, 8, 16), torch.ones(2, 3, 8, 16)), "1 predictions for 2"),
    ]:
        with pytest.raises(InputError, match=message):
            metric.update(*pair)
    with pytest.raises(InputError, match="no such scene"):
        LightingMetric(scenes=["spere"])


@pytest.mark.filterwarnings("ignore:.*worker processes")
def test_epochs_whose_loader_forks_workers_after_mitsuba_has_rendered(skies, expected):
    data = torch.utils.data.TensorDataset(*skies)
    loader = torch.utils.data.DataLoader(data, batch_size=2, num_workers=2, timeout=120)
    loss, metric = LightingLoss(), LightingMetric(scenes=SCENES)
    for _ in range(2):
        for prediction, target in loader:
            loss(prediction.requires_grad_(), target).backward()
        metric.reset()
        with torch.inference_mode():
            for prediction, target in loader:
                metric.update(prediction, target)
        assert_same(metric.compute(), expected)


def test_two_processes_each_get_the_numbers_of_the_whole_set(skies, expected, tmp_path):
    torch.save(skies, tmp_path / "skies.pt")
    script = Path(__file__).with_name("distributed_validation.py")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = os.environ | {"GLOO_SOCKET_IFNAME": loopback}
    ranks = [
        subprocess.Popen([sys.executable, script, str(rank), tmp_path], env=environment)
        for rank in range(2)
    ]
    try:
        assert [rank.wait(timeout=600) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()
    for rank in range(2):
        for logged in torch.load(tmp_path / f"{rank}.pt"):
            assert_same(logged, expected)
