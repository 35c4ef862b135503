"""Scene, Light and Render as values: what they hold, and what they let go."""

import gc
import pickle
import shutil
import subprocess
import sys
import weakref
from dataclasses import replace

import numpy as np
import pytest
from support import ROOT, ball, cloudy, diffuse, ground, scene_xml

from iblrender import InputError, Sky, render
from iblrender.engines import plan_scenes, render_scene
from iblrender.lighting import Light
from iblrender.scene import find_scene, find_scenes
from iblrender.settings import Settings

QUICK = {"engine": "path", "resolution": 32, "spp": 8}


def test_a_sky_is_freed_with_its_light_and_renders():
    gc.disable()  # so that a cycle would show
    try:
        light = Light(cloudy(rows=64))
        alive = weakref.ref(light.sky), weakref.ref(light.sky.radiance)
        (picture,) = render_scene([light], find_scene("shadow"), Settings(**QUICK))
        assert picture.shadow is light.shadow
        assert picture.redrawn[0].shadow.depth_ev != light.shadow.depth_ev
        assert light.cap.is_sun
        assert light.glass.focus_gain > 1
        assert light.cells.sum() > 0
        del light, picture
        assert [each() for each in alive] == [None, None]
    finally:
        gc.enable()


def test_a_render_pickles_with_its_readings_and_without_its_sky():
    sky = cloudy(rows=512)
    picture = render(sky, "shadow", **QUICK)
    stored = pickle.dumps(picture)
    assert len(stored) < sky.radiance.nbytes / 20
    copy = replace(pickle.loads(stored), image=2 * picture.image)
    assert copy.shadow.depth_ev == picture.shadow.depth_ev
    assert copy.glass is None
    assert np.array_equal(copy.layout.on_ground, picture.layout.on_ground)


@pytest.mark.parametrize("peak", [1e-25, 1e33])
def test_a_light_out_of_range_is_refused(peak):
    with pytest.raises(InputError, match="peak luminance"):
        Light(Sky(np.full((4, 8), peak)))


def test_only_pixels_that_wholly_see_the_scene_are_scored(tmp_path):
    path = tmp_path / "floating.xml"
    square = scene_xml(ball(diffuse(0.5)), side=48)
    path.write_text(square.replace('"height" value="48"', '"height" value="32"'))
    layout = render(cloudy(rows=32), path, engine="path", spp=8).layout
    # The ball's radius is 12 pixels.
    down, right = np.abs(np.indices((32, 48)) + 0.5 - np.array([16, 24])[:, None, None])
    farthest_corner = np.hypot(down + 0.5, right + 0.5)
    assert layout.scored[farthest_corner < 11.8].all()
    assert not layout.scored[farthest_corner > 12].any()
    assert np.array_equal(layout.on_object, layout.scored)
    assert not layout.on_ground.any()


@pytest.mark.parametrize(
    ("material", "variant"),
    [
        ('"thindielectric">', "auto"),
        (f'"mask"><float name="opacity" value="0.5"/>{diffuse(0.5)}', "scalar"),
    ],
)
def test_sky_behind_a_pane_is_not_scored(tmp_path, material, variant):
    pane = ground().replace(diffuse(0.5), f"<bsdf type={material}</bsdf>")
    layouts = []
    for number, shapes in enumerate(["", pane]):
        path = tmp_path / f"{number}.xml"
        path.write_text(scene_xml(shapes + ball(diffuse(0.5), "0, -2, 0")))
        layouts.append(render(cloudy(rows=32), path, **QUICK, variant=variant).layout)
    assert layouts[0].scored.sum() > 150
    assert np.mean(layouts[0].scored != layouts[1].scored) < 0.01


def test_the_layout_of_an_edited_scene_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("IBLRENDER_CACHE_DIR", str(tmp_path))
    path = tmp_path / "own.xml"
    path.write_text(scene_xml(ball(diffuse(0.5))))
    picture = render(cloudy(rows=32), path, **QUICK)
    path.write_text(scene_xml(ball(diffuse(0.5), radius=0.5)))
    with pytest.raises(InputError, match="has changed"):
        _ = picture.layout


def test_a_plan_says_that_the_scalar_variant_cannot_score_glass():
    _, (sphere, glass) = plan_scenes(find_scenes(["sphere", "glass"]), Settings(variant="scalar"))
    assert sphere.unscorable is None
    assert "scalar" in glass.unscorable


def test_any_file_in_the_scenes_folder_is_built_in(tmp_path):
    for folder in "iblrender", "scenes":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    (tmp_path / "scenes" / "yard.xml").write_text(scene_xml(ball(diffuse(0.5))))
    code = "from iblrender.scene import find_scene; assert find_scene('yard').built_in"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
