import dataclasses
import re
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from msgspec.structs import replace
from PIL import Image
from support import cli, cloudy, overcast, save

from iblrender import InputError, evaluate, figures, score
from iblrender.figures.style import styled
from iblrender.sky.degrade import expose


def assert_legible(figure):
    """No label overlaps another or leaves the figure."""
    figure.set_dpi(150)
    with styled():
        FigureCanvasAgg(figure).draw()
        labels = [text for axes in figure.axes for text in axes.texts]
        for axes in figure.axes[1:]:
            labels += axes.get_legend().get_texts() if axes.get_legend() else []
            for axis in axes.xaxis, axes.yaxis:
                low, high = sorted(axis.get_view_interval())
                ticks = zip(axis.get_ticklabels(), axis.get_ticklocs(), strict=False)
                labels += [axis.label, *(text for text, at in ticks if low <= at <= high)]
        boxes = [
            (text.get_window_extent().padded(-0.6), text.get_text())
            for text in labels
            if text.get_text()
        ]
    assert boxes
    for box, text in boxes:
        assert all(figure.bbox.contains(*corner) for corner in box.corners()), text
    for (a, first), (b, second) in combinations(boxes, 2):
        assert not a.overlaps(b), (first, second)


def words_of(figure):
    return [text.get_text() for text in figure.axes[0].texts]


@pytest.mark.parametrize("kind", ["gallery", "grid", "shadows", "summary", "series"])
@pytest.mark.parametrize(
    ("run", "width", "inches"), [("single", "page", 6.875), ("crowded", "column", 3.25)]
)
@pytest.mark.slow
def test_figures_of_a_run_are_legible(request, kind, run, width, inches):
    run = request.getfixturevalue(run)
    figure = getattr(figures, kind)(run, width=width)
    assert figure.get_figwidth() <= inches + 1e-9
    assert_legible(figure)


@pytest.mark.parametrize("kind", ["gallery", "grid", "shadows", "summary", "series"])
def test_every_figure_marks_the_incomplete_and_names_the_grid(study, kind):
    setup = replace(study.overview.settings, match_resolution=True, common_grid=("latlong", 32, 64))
    run = dataclasses.replace(study, _summarise=lambda: replace(study.overview, settings=setup))
    figure = getattr(figures, kind)(run)
    ticks = [tick.get_text() for tick in figure.axes[-1].get_xticklabels()]
    words = " ".join([*words_of(figure), *ticks])
    assert all(part in words for part in ("clipped †", "† Failed on", "reduced to latlong 32×64"))
    assert not re.search(r"sky\d", words)
    if "Lighting" in words:
        assert all(part in words for part in ("Light ", "Depth", "Direction", "Softness", "Missed"))


def test_a_gallery_shows_what_is_chosen_in_that_order(study):
    methods = {"ours_v2": "Twice", "clipped": "Clip"}
    figure = figures.gallery(
        study, skies=["sky3=Noon", "sky0"], methods=methods, scene="sphere", error_maps=True
    )
    assert words_of(figure)[:4] == ["Reference", "Twice", "Clip †", "Noon"]
    assert {"light +1.000 EV", "not scored"} <= set(words_of(figure))
    images = [np.asarray(image.get_array()) for image in figure.axes[0].images]
    # A render and its inset for each, a map for each candidate, and the colour bar.
    assert [image.ndim for image in images] == [3, 3, 3, 3, 2, 3, 3, 2, 3, 3, 3, 3, 2, 2]
    assert np.median(images[4]) == pytest.approx(1, abs=0.02)
    assert_legible(figure)


def test_a_fisheye_is_shown_as_its_file_holds_it_and_no_path_is(here, jit):
    pixels = np.full((64, 64, 3), 0.01, np.float32)
    pixels[8:16, 36:44] = 1
    for name in "truth", "ours":
        (here / name).mkdir()
        np.save(f"{name}/sky.npy", pixels)
    run = evaluate(
        "truth/sky.npy", "ours/sky.npy", out="run", projection="skyangular", scenes=["sphere"]
    )
    for figure, place in (figures.grid(run), 0), (figures.gallery(run), 1):
        fisheye = np.asarray(figure.axes[0].images[place].get_array())[..., 0]
        centre = np.argwhere(fisheye == 255).mean(axis=0) * 64 / len(fisheye)
        assert centre == pytest.approx([12, 40], abs=1)
        assert [text for text in words_of(figure) if "ours" in text or "/" in text] == ["ours"]


def test_checkpoints_stand_in_natural_order_with_their_intervals(here, jit):
    truths = [cloudy(number, 16) for number in range(4)]
    methods = {
        f"step_{step}": [expose(sky, -(10 + n) / step) for n, sky in enumerate(truths)]
        for step in (100, 9, 20)
    }
    run = score(truths, methods, scenes=["sphere"]).save("run")
    axes = figures.series("run", metrics="sphere.illumination_ev").axes[1]
    line, *bars = axes.lines[:4]
    assert line.get_xydata() == pytest.approx(
        np.array([[n, 11.5 / n] for n in (9, 20, 100)]), rel=1e-4
    )
    interval = run.overview.methods["step_9"].metrics["sphere.illumination_ev"].size_interval
    assert tuple(bars[0].get_ydata()) == interval
    with pytest.raises(InputError, match="scored in memory"):
        figures.gallery(run)


def test_a_series_over_a_manifests_column(study):
    figure = figures.series(study, by="Time", methods=["ours", "clipped"])
    light, direction = figure.axes[2], figure.axes[4]
    assert [tick.get_text() for tick in light.get_xticklabels()] == ["9:30", "10:30", "11:30"]
    # The sizes of (n − 5) / 10, three skies at a time.
    assert light.lines[0].get_ydata() == pytest.approx([0.4, 0.1, 0.2], abs=1e-4)
    assert [text.get_text() for text in direction.texts] == ["1"]
    assert_legible(figure)


def test_many_times_are_pooled(study):
    rows = [
        dataclasses.replace(row, groups={"time": f"{7 + n // 2:02}{n % 2 * 30:02}00"})
        for n, row in enumerate(study.rows)
    ]
    figure = figures.series(dataclasses.replace(study, rows=rows), by="time", metrics="sky.ldr_l1")
    assert len(figure.axes[1].lines[0].get_xdata()) == 12
    assert_legible(figure)


@pytest.mark.parametrize("kind", ["summary", "series"])
def test_figures_of_an_unpaired_run(unpaired, kind):
    assert_legible(getattr(figures, kind)(unpaired))


@pytest.mark.parametrize(
    "wrong",
    [
        ["grid", "--sky", "sky99"],
        ["grid", "--method", "our"],
        ["gallery", "--scene", "glass"],
        ["gallery", "--scene", "sphere", "--scene", "shadow"],
        ["gallery", "--method", "clipped", "--sky", "sky0"],
        ["series", "--by", "day"],
        ["series", "--metric", "depth"],
    ],
)
def test_a_wrong_choice_is_named(study, here, wrong):
    done = cli("figure", wrong[0], study.folder, *wrong[1:], "--out", "a.png")
    assert done.exit_code == 2
    assert done.stderr.startswith(wrong[-1])


@pytest.mark.parametrize("width", ["column", "page"])
@pytest.mark.parametrize("sky", [cloudy(), overcast()])
def test_figures_of_a_sky_are_legible(jit, sky, width):
    assert_legible(figures.dynamic_range(sky, width=width))
    assert_legible(figures.clipping(sky, width=width, resolution=128))


def test_the_bars_sum_to_all_the_light_and_the_suns_to_its_share():
    sky = cloudy(flux=6)
    rest, sun = (sum(bars.datavalues) for bars in figures.dynamic_range(sky).axes[1].containers)
    assert rest + sun == pytest.approx(100)
    assert sun == pytest.approx(100 * 6 / sky.illumination, abs=0.3)


def test_one_exposure_serves_the_whole_comparison(single):
    pictures = [np.asarray(image.get_array()) for image in figures.grid(single).axes[0].images]
    truth, bright = (np.median(pictures[index]) for index in (2, 8))
    assert 100 < truth < 170
    assert bright == 255


def test_any_sky_of_a_run_can_be_drawn_until_its_file_changes(here, jit):
    for number in range(6):
        save(f"truth/{number}.exr", cloudy(number, 32))
        save(f"model/{number}.exr", cloudy(number + 1, 32))
    run = evaluate("truth", "model", out="run", scenes=["shadow"])
    shown = {*run.summary["cases"]["methods"]["model"].values(), run.summary["cases"]["featured"]}
    other = min(set("012345") - shown)
    for suffix, start in ("pdf", b"%PDF"), ("svg", b"<?xml"), ("png", b"\x89PNG"):
        assert (
            cli("figure", "shadows", "run", "--sky", other, "--out", f"a.{suffix}").exit_code == 0
        )
        assert (here / f"a.{suffix}").read_bytes().startswith(start)
    assert b"/Type3" not in (here / "a.pdf").read_bytes()
    save(f"model/{other}.exr", cloudy(9, 32))
    with pytest.raises(InputError, match="has changed"):
        figures.grid(run, sky=other)
    for wrong in ["summary", "truth"], ["summary", "run", "--sky", "1"]:
        assert cli("figure", *wrong, "--out", "b.png").exit_code == 2


def test_figures_are_of_print_size_while_their_files_last(here, jit, monkeypatch):
    monkeypatch.setattr("iblrender.runs.pictures.PRINT_RESOLUTION", 256)
    files = save("truth.exr", cloudy(0, 32)), save("ours.exr", cloudy(1, 32))
    run = evaluate(*files, out="run", scenes=["shadow"])

    def size(**how):
        return len(figures.gallery(run, scene="shadow", **how).axes[0].images[0].get_array())

    assert (size(), size(resolution=128)) == (256, 128)
    files[1].unlink()
    assert size() == 128


def test_the_render_verb(here, jit):
    save("sky.exr", cloudy())
    assert cli("render", "sky.exr", "--scene", "sphere", "--out", "a.png").exit_code == 0
    assert 100 < np.median(Image.open("a.png")) < 170
    for out in "a.jpg", "sky.exr":
        assert cli("render", "sky.exr", "--out", out).exit_code == 2
