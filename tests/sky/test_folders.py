"""Every verb takes a folder; and no mishap ends in the exit code of a failed check."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence
from support import COMMAND, cli, cloudy, process, save

from iblrender import read_sky
from iblrender.base.color import srgb_decode
from iblrender.cli import VERBS
from iblrender.images import read_image
from iblrender.sky.degrade import expose

NAMES = ["day 1/sky.9", "day 1/sky.10", "top"]
SKY = cloudy(rows=16)
QUICKLY = ["--scene", "sphere", "--engine", "path", "--resolution", 32, "--spp", 8]


@pytest.fixture(autouse=True)
def skies(here):
    """Three skies, each half as bright as the last, and a broken one."""
    for number, name in enumerate(NAMES):
        save(f"in/{name}.pfm", expose(SKY, -number))
    Path("in/broken.exr").write_text("no image")


def tree(folder):
    return {str(path) for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "gain"),
    [
        (["convert", "in", "out", "--to", "skyangular", "--workers", 2], 1),
        (["degrade", "in", "out", "--exposure", 3], 8),
        (["sky", "out", "--fit", "in", "--model", "cie", "--height", 8], 1),
    ],
)
def test_a_tree_is_kept_past_a_bad_file(arguments, gain):
    result = cli(*arguments)
    assert (result.exit_code, result.stderr.count("in/broken.exr: ")) == (2, 1)
    written = [f"out/{name}.exr" for name in NAMES]
    assert [line.split(":")[0] for line in result.stdout.splitlines()] == written
    assert tree("out") == set(written)
    for number, file in enumerate(written):
        expected = gain * SKY.illumination / 2**number
        assert read_sky(file).illumination == pytest.approx(expected, rel=1e-3)


def test_inspect_takes_folders_and_files():
    result = cli("inspect", "in", "in/top.pfm", "missing", "--json")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 2)
    names = [report["name"] for report in json.loads(result.stdout)]
    assert names == [f"in/{name}.pfm" for name in [*NAMES, "top"]]


def test_renders_of_a_folder_and_a_time_lapse():
    assert cli("render", "in", "--out", "out", *QUICKLY).exit_code == 2
    first, second, _ = (read_image(f"out/{name}.exr") for name in NAMES)
    assert first.mean() == pytest.approx(2 * second.mean(), rel=1e-3)

    assert cli("render", "in", "--out", "day.gif", *QUICKLY).exit_code == 2
    frames = [np.asarray(f.convert("RGB")) for f in ImageSequence.Iterator(Image.open("day.gif"))]
    levels = np.array([np.median(srgb_decode(frame / 255)) for frame in frames])
    assert levels / levels[0] == pytest.approx([1, 0.5, 0.25], rel=0.05)

    assert cli("render", "in", "--out", "out", "--scene", "nowhere").stderr.count("\n") == 1


@pytest.mark.parametrize("out", ["in", "link", "in/day 1", "in/top.pfm", "out.exr"])
def test_no_input_is_written_over(out):
    save("in/sky.9.pfm", expose(SKY, 5))
    Path("link").symlink_to("in")
    before = {file: Path(file).read_bytes() for file in tree("in")}
    result = cli("degrade", "in", out, "--exposure", 1, "--format", "pfm")
    assert (result.exit_code, result.stdout) == (2, "")
    assert {file: Path(file).read_bytes() for file in tree("in")} == before


def test_links_in_a_circle_and_twin_files_stop_nothing():
    Path("in/loop").symlink_to("loop")
    Path("in/loop.exr").symlink_to("loop.exr")
    Path("in/day 1/up").symlink_to("..")
    save("in/top.hdr", SKY)
    result = cli("convert", "in", "out", "--format", "npy")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 3)
    assert "two files for one sky" in result.stderr
    assert tree("out") == {f"out/{name}.npy" for name in NAMES[:2]}


@pytest.mark.parametrize(("error", "code"), [(MemoryError, 2), (KeyError, 4), (SystemExit, 4)])
def test_no_error_exits_1(monkeypatch, error, code):
    def fail(*_):
        raise error(1)

    monkeypatch.setattr("iblrender.sky.resample.transport", fail)
    result = cli("convert", "in/top.pfm", "out.exr", "--height", 4)
    assert (result.exit_code, "Traceback" in result.stderr) == (code, code == 4)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_encoding_breaks_nothing(encoding):
    save("空.exr", SKY)
    script = f"""
from iblrender.cli import main
for arguments in [[verb, "--help"] for verb in {list(VERBS)}] + [["inspect", "空.exr"]]:
    assert not main(arguments, standalone_mode=False)
"""
    narrow = os.environ | {"PYTHONIOENCODING": encoding}
    done = subprocess.run([sys.executable, "-c", script], env=narrow, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX pipes")
def test_a_reader_that_leaves_is_no_failed_check():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "inspect", "in/top.pfm"], stdout=writing, stderr=-1)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_the_exit_code_is_0_when_every_file_is_good():
    assert process("convert", "in/day 1", "out").returncode == 0
