"""A mesh file as a scene."""

import itertools

import numpy as np
import pytest
from support import cli, save, sunny

from iblrender import InputError, open_run, render
from iblrender.runs.staleness import edited_scenes
from iblrender.scene import find_scene

QUICK = {"engine": "path", "resolution": 32, "spp": 8}
CORNERS = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
SIDES = np.array(
    [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
)
FACES = np.concatenate([SIDES[:, :3], SIDES[:, [0, 2, 3]]])


def write_obj(path, vertices=CORNERS, faces=FACES):
    lines = [f"v {x} {y} {z}" for x, y, z in vertices] + [f"f {a} {b} {c}" for a, b, c in faces + 1]
    path.write_text("\n".join(lines) + "\n")
    return path


def write_ply(path):
    header = [
        "ply",
        "format ascii 1.0",
        "element vertex 8",
        *(f"property float {x}" for x in "xyz"),
    ]
    header += ["element face 12", "property list uchar int vertex_indices", "end_header"]
    rows = [f"{x} {y} {z}" for x, y, z in CORNERS] + [f"3 {a} {b} {c}" for a, b, c in FACES]
    path.write_text("\n".join(header + rows) + "\n")
    return path


@pytest.mark.slow
def test_units_place_winding_and_format_do_not_matter(tmp_path):
    plain = render(sunny(rows=32), write_obj(tmp_path / "cube.obj"), **QUICK)
    cube = plain.layout.albedo[..., 0] > 0.5
    rows, columns = np.nonzero(cube)
    assert 0.6 < max(np.ptp(rows), np.ptp(columns)) / 32 < 0.8
    assert abs(columns.min() + columns.max() - 31) <= 2
    for path in (
        write_obj(tmp_path / "millimetres.obj", CORNERS * 1000 - 3000),
        write_obj(tmp_path / "tiny $1 & more.OBJ", CORNERS * 1e-4),
        write_obj(tmp_path / "inside_out.obj", faces=FACES[:, ::-1]),
        write_ply(tmp_path / "cube.ply"),
    ):
        image = render(sunny(rows=32), path, **QUICK).image
        assert image[cube].mean() == pytest.approx(plain.image[cube].mean(), rel=0.02)
        assert image.mean() == pytest.approx(plain.image.mean(), rel=0.01)


def test_an_open_mesh_shows_both_its_sides(tmp_path):
    wall = FACES[[0, 6]]
    front, back = (
        render(sunny(rows=32), write_obj(tmp_path / f"{step}.obj", faces=wall[:, ::step]), **QUICK)
        for step in (1, -1)
    )
    assert front.image.mean() == pytest.approx(back.image.mean(), rel=0.01)


def test_a_part_that_is_wound_inside_out_is_lit(tmp_path):
    vertices = np.vstack([CORNERS, CORNERS + np.array([1.5, 0, 0])])
    sound, mixed = (
        write_obj(tmp_path / f"{step}.obj", vertices, np.vstack([FACES, FACES[:, ::step] + 8]))
        for step in (1, -1)
    )
    means = [render(sunny(rows=32), path, **QUICK).image.mean() for path in (sound, mixed)]
    assert means[0] == pytest.approx(means[1], rel=0.01)


@pytest.mark.slow
def test_a_run_finds_its_mesh_and_material_again(here):
    path = write_obj(here / "cube.obj")
    save("truth.exr", sunny(rows=32))
    save("ours.exr", sunny(rows=32, flux=12, sky=0.8))
    how = ["--scene=cube.obj", "--material=metal", "--engine=path", "--resolution=32", "--spp=16"]
    assert cli("compare", "truth.exr", "ours.exr", *how, "--out", "run").exit_code == 0
    run = open_run("run")
    assert run.rows[0].scores["cube_metal.illumination_ev"] == pytest.approx(1, abs=0.01)
    assert find_scene(run.overview.scene_files["cube_metal"]).material == "metal"
    assert not list(edited_scenes(run))
    write_obj(path, CORNERS * [1, 2, 1])
    assert list(edited_scenes(run))


def test_bad_meshes_and_materials_are_named(tmp_path):
    (tmp_path / "text.ply").write_text("not a mesh")
    cases = [
        (write_obj(tmp_path / "points.obj", faces=FACES[:0]), None, "no faces"),
        (write_obj(tmp_path / "line.obj", CORNERS * [1, 0, 0]), None, "no area"),
        (write_obj(tmp_path / "far.obj", CORNERS + 5e6), None, "far from the origin"),
        (tmp_path / "text.ply", None, "cannot load it"),
        (tmp_path / "absent.obj", None, "no such file"),
        (write_obj(tmp_path / "cube.obj"), "wood", "choose from matte"),
        ("stage", "metal", "no scene is an .obj or .ply"),
    ]
    for scene, material, cause in cases:
        with pytest.raises(InputError, match=cause):
            render(sunny(rows=32), scene, material=material, **QUICK)
