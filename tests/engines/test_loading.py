"""What is read from a user's scene file."""

import pytest
from support import ball, ground, scene_xml

from iblrender.engines import scene_digest
from iblrender.engines.loading import describe
from iblrender.engines.variants import using
from iblrender.scene import find_scene

SPECTRAL = '<bsdf type="diffuse"><spectrum name="reflectance" filename="r.spd"/></bsdf>'
MESH = '<path value="sub"/><shape type="obj"><string name="filename" value="m.obj"/></shape>'


@pytest.mark.parametrize(
    ("shapes", "file", "text"),
    [
        (ball(SPECTRAL), "r.spd", "400 {0}\n700 {0}\n"),
        (MESH, "sub/m.obj", "v 0 0 0\nv 1 0 0\nv 0 0 {0}\nf 1 2 3\n"),
    ],
)
def test_an_edit_to_any_file_of_a_scene_changes_its_digest(tmp_path, shapes, file, text):
    (tmp_path / "sub").mkdir()
    (tmp_path / "own.xml").write_text(scene_xml(shapes, side=5000))
    digests = []
    for value in 0.2, 0.8, 0.2:
        (tmp_path / file).write_text(text.format(value))
        digests.append(scene_digest(find_scene(tmp_path / "own.xml")))
    assert digests[0] == digests[2] != digests[1]


@pytest.mark.parametrize("wrapper", ["aov", "moment"])
def test_the_depth_is_that_of_the_innermost_integrator(tmp_path, wrapper):
    inner = '<integrator type="path"><integer name="max_depth" value="2"/></integrator>'
    path = tmp_path / "own.xml"
    path.write_text(scene_xml(f'<integrator type="{wrapper}">{inner}</integrator>{ground()}'))
    with using("scalar"):
        assert describe(find_scene(path), None).max_depth == 2
