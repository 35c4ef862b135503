from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image
from support import cli, cloudy, overcast, save

from iblrender import InputError, evaluate, figures
from iblrender.figures.style import styled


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


@pytest.mark.parametrize("kind", ["grid", "shadows", "summary"])
@pytest.mark.parametrize("run", ["single", "crowded"])
@pytest.mark.parametrize(("width", "inches"), [("column", 3.25), ("page", 6.875)])
def test_figures_of_a_run_are_legible(request, kind, run, width, inches):
    figure = getattr(figures, kind)(request.getfixturevalue(run), width=width)
    assert figure.get_figwidth() == pytest.approx(inches)
    assert_legible(figure)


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
    for wrong in (
        ["grid", "run", "--sky", "x"],
        ["summary", "truth"],
        ["summary", "run", "--sky", "1"],
    ):
        assert cli("figure", *wrong, "--out", "b.png").exit_code == 2


def test_the_render_verb(here, jit):
    save("sky.exr", cloudy())
    assert cli("render", "sky.exr", "--scene", "sphere", "--out", "a.png").exit_code == 0
    assert 100 < np.median(Image.open("a.png")) < 170
    for out in "a.jpg", "sky.exr":
        assert cli("render", "sky.exr", "--out", out).exit_code == 2
