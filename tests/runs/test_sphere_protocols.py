"""three-spheres and sphere-array, from a pair of maps to a checked run."""

import csv
import json
import shutil

import numpy as np
import pytest
from support import cli, cloudy, ground, save, scene_xml

import iblrender
from iblrender import InputError, Sky, compare, evaluate, figures, read_sky, render, score
from iblrender.images import read_image, write_image
from iblrender.protocols.three_spheres import prepare
from iblrender.runs import execution
from iblrender.sky.degrade import expose, rotate
from iblrender.sky.resample import resample

BALLS = ("mirror", "matte_silver", "diffuse")
PROTOCOLS = ("three-spheres", "sphere-array")


def uniform(colour):
    return Sky(np.full((16, 32, 3), colour, np.float32))


@pytest.fixture
def folders(here):
    for number in range(4):
        sky = cloudy(number, 32)
        save(f"truth/{number}.exr", sky)
        save(f"near/{number}.exr", rotate(sky, 11.25))
        save(f"far/{number}.exr", rotate(sky, 90))
    return {"far": "far", "near": "near"}


def store_renders(folder):
    """As Blender writes them: in the whole frame, with stray light round the ball."""
    for number in range(4):
        for ball in BALLS:
            picture = render(prepare(read_sky(f"truth/{number}.exr")), ball, whole_sphere=True)
            image = np.where(picture.layout.scored[..., None], picture.image, np.float32(0.01))
            write_image(f"{folder}/{ball}/{number}.exr", np.pad(image, ((126,), (336,), (0,))))


def test_the_map_is_averaged_in_blocks_then_encoded_then_scaled_to_its_median():
    radiance = np.random.default_rng(0).lognormal(size=(384, 768, 3))
    radiance[300:] = 0
    encoded = radiance.reshape(128, 3, 256, 3, 3).mean(axis=(1, 3)) ** (1 / 2.4)
    expected = encoded * 0.5 / np.median(encoded[encoded > 0])
    assert np.allclose(prepare(Sky(radiance)).radiance, expected, rtol=1e-5)


def test_three_spheres_ignore_exposure_and_see_colour_through_their_gamma():
    sky = cloudy()
    assert max(compare(sky, expose(sky, 7), protocol="three-spheres").values()) < 1e-4
    scores = compare(uniform(1), uniform([2**2.4, 1, 1]), protocol="three-spheres")
    angle = np.degrees(np.arccos(4 / np.sqrt(3 * 6)))  # between (1, 1, 1) and (2, 1, 1)
    for ball in BALLS:
        assert scores[f"{ball}.angular_deg"] == pytest.approx(angle, rel=1e-4)
    # Red differs by 0.5 × the reflectance, which is 0.8 but at the rim. Nothing divides by three.
    assert 0.5 * 0.8 < scores["mirror.rmse"] < 0.5 * 0.82


def test_the_array_sees_exposure_in_all_but_its_scale_invariant_scores():
    sky = cloudy()
    picture = render(sky, "array", whole_sphere=True).image.astype(np.float64)
    scores = compare(sky, expose(sky, 1), protocol="sphere-array")
    error = np.sqrt(np.mean(picture**2))
    assert scores["array.rmse"] == pytest.approx(error, rel=1e-4)
    assert scores["array.psnr_db"] == pytest.approx(20 * np.log10(2 * picture.max() / error))
    assert max(scores["array.si_rmse"], scores["array.angular_deg"]) < 1e-4
    assert compare(sky, sky, protocol="sphere-array")["array.psnr_db"] == 100


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_any_whole_map_serves_and_the_sky_alone_is_refused(protocol):
    sky = cloudy(flux=0, rows=64)
    scores = compare(sky, resample(sky, "cube", 256), protocol=protocol)
    assert max(value for name, value in scores.items() if name.endswith(".rmse")) < 0.005
    with pytest.raises(InputError, match="holds only the sky"):
        compare(sky, resample(sky, "skyangular", 32), protocol=protocol)
    broken = sky.radiance.copy()
    broken[-1, 0] = np.nan
    with pytest.raises(InputError, match="below the horizon"):
        compare(sky, broken, protocol=protocol)


def test_what_would_change_a_published_scene_is_refused(here):
    sky = uniform(1)
    (here / "mirror.xml").write_text(scene_xml(ground()))
    for options, message in (
        ({"protocol": "three-spheres", "resolution": 64}, "Drop --resolution"),
        ({"protocol": "sphere-array", "engine": "path"}, "Drop --engine"),
        ({"protocol": "three-spheres", "scenes": ["mirror.xml"]}, "Rename it"),
        ({"scenes": ["array"]}, "--protocol sphere-array"),
    ):
        with pytest.raises(InputError, match=message):
            compare(sky, sky, **options)


@pytest.mark.parametrize(
    ("protocol", "average", "columns"), [(PROTOCOLS[0], np.mean, 9), (PROTOCOLS[1], np.median, 4)]
)
def test_a_run_ranks_tabulates_resumes_and_is_checked(
    folders, here, monkeypatch, protocol, average, columns
):
    run = evaluate("truth", folders, protocol=protocol, out="run", workers=1)
    assert list(run.summary["methods"]) == ["near", "far"]
    assert not run.summary["methods"]["far"]["findings"]
    assert not run.summary["methods"]["far"]["splits"]

    table = (here / "run/tables.md").read_text()
    cells = next(line for line in table.splitlines() if line.startswith("| far")).split("|")[2:-1]
    values = [row.value(run.overview.rank_by) for row in run.rows if row.method == "far"]
    assert len(cells) == columns
    assert float(cells[0]) == pytest.approx(average(values), abs=6e-4)

    truths, near = ([read_sky(f"{side}/{n}.exr") for n in range(4)] for side in ("truth", "near"))
    in_memory = score(truths, {"near": near}, protocol=protocol)
    assert dict(in_memory.row("near", "2").scores) == dict(run.row("near", "2").scores)

    assert "Give --limit" in cli("check", "run").output
    assert cli("check", "run", "--baseline", "b.json", "--update-baseline").exit_code == 0
    with monkeypatch.context() as patch:
        patch.setattr(execution, "run_job", None)
        evaluate("truth", folders, protocol=protocol, out="run", workers=1)
    assert cli("check", "run", "--baseline", "b.json").exit_code == 0
    shutil.copy("far/1.exr", "near/1.exr")
    evaluate("truth", folders, protocol=protocol, out="run", workers=1)
    worse = cli("check", "run", "--baseline", "b.json")
    assert worse.exit_code == 1
    assert run.overview.rank_by in worse.output
    assert len(figures.summary("run").axes) == 1 + len(run.overview.headline)  # no sun's elevation


def test_stored_renders_score_as_their_maps_do(folders, here):
    store_renders("stored")
    done = cli("compare", "stored", "near", "--protocol", "three-spheres", "--out", "run", "--json")
    assert "stored-reference" in json.loads(done.stdout)["protocol"]
    run = iblrender.open_run("run")
    expected = compare(read_sky("truth/3.exr"), read_sky("near/3.exr"), protocol="three-spheres")
    assert dict(run.row("near", "3").scores) == pytest.approx(dict(expected))
    shutil.rmtree("run/cases")
    assert figures.grid("run", sky="3").axes

    limit = "--limit", "diffuse.rmse=1"
    assert cli("check", "run", *limit).exit_code == 0
    shutil.copy("stored/diffuse/0.exr", "stored/diffuse/3.exr")
    assert "diffuse/3.exr has changed" in cli("check", "run", *limit).output.replace("\\", "/")
    (here / "stored/diffuse/1.exr").unlink()
    write_image("stored/matte_silver/2.exr", read_image("truth/2.exr"))
    again = evaluate("stored", "near", protocol="three-spheres", out="run")
    assert again.row("near", "3").value("diffuse.rmse") != expected["diffuse.rmse"]
    assert "1.exr: cannot be read" in again.row("near", "1").failure
    assert "540×960" in again.row("near", "2").failure

    with pytest.raises(InputError, match="holds renders, not maps"):
        evaluate("stored", "near", protocol="three-spheres", out="run", match_exposure=True)
    shutil.rmtree("stored/diffuse")
    with pytest.raises(InputError, match="no folder diffuse"):
        evaluate("stored", "near", protocol="three-spheres", out="run")


def test_a_cluster_scores_stored_renders_as_this_process_does(folders):
    distributed = pytest.importorskip("distributed")
    store_renders("stored")
    options = {"protocol": "three-spheres", "scenes": ["diffuse"]}
    local = evaluate("stored", "near", out="local", workers=1, **options)
    how = {"processes": False, "n_workers": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(**how) as client:
        remote = evaluate("stored", "near", out="remote", client=client, **options)
    assert [dict(row.scores) for row in remote.rows] == [dict(row.scores) for row in local.rows]


def gaps_from(scores, row):
    """Relative, for each of a row's scores but the PSNR."""
    names = [name for name in ("rmse", "si_rmse", "angular_deg", "normalised_rmse") if row[name]]
    return [abs(scores[f"{row['scene']}.{name}"] / float(row[name]) - 1) for name in names]


@pytest.mark.parametrize(
    ("protocol", "published"),
    list(zip(PROTOCOLS, ["three_spheres", "array_of_spheres"], strict=True)),
)
def test_the_scores_are_those_of_the_published_scripts(data, protocol, published):
    gaps = []
    for row in csv.DictReader((data / "spheres/expected.csv").read_text().splitlines()):
        if row["protocol"] == published:
            skies = (
                read_sky(data / "skies" / row[side]) for side in ("ground_truth", "prediction")
            )
            scores = compare(*skies, protocol=protocol, scenes=[row["scene"]])
            gaps += gaps_from(scores, row)
            if row["psnr_db"]:
                assert scores["array.psnr_db"] == pytest.approx(float(row["psnr_db"]), abs=0.6)
    assert np.median(gaps) < 0.01
    assert max(gaps) < 0.06


def test_the_published_example_scores_against_its_stored_renders(data, here):
    rows = list(csv.DictReader((data / "spheres/expected_example.csv").read_text().splitlines()))
    for row in rows:
        for folder, column in (f"truth/{row['scene']}", "ground_truth"), ("ours", "prediction"):
            (here / folder).mkdir(parents=True, exist_ok=True)
            shutil.copyfile(data / "spheres" / row[column], here / folder / "bakery.exr")
    (pair,) = evaluate("truth", "ours", protocol="three-spheres", out="run").rows
    gaps = [gap for row in rows for gap in gaps_from(pair.scores, row)]
    assert np.median(gaps) < 0.01
    assert max(gaps) < 0.06
