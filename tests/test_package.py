"""What importing and starting iblrender may cost, and what it says without its extras."""

import pickle
import runpy
import subprocess
import sys

import pytest
from support import ROOT, cli, cloudy, save

import iblrender
from iblrender.cli import VERBS


def test_importing_and_help_load_nothing_heavy():
    code = (
        "import sys, iblrender, iblrender.cli\n"
        "for verb in [[], *([name] for name in iblrender.cli.VERBS)]:\n"
        "    iblrender.cli.main([*verb, '--help'], standalone_mode=False)\n"
        "sys.exit(' '.join({'numpy', 'mitsuba', 'rich', 'torch'} & sys.modules.keys()) or None)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")


def test_every_public_name_and_verb_exists():
    assert all(getattr(iblrender, name) for name in iblrender.__all__)
    assert all(verb in cli("--help").stdout for verb in VERBS)
    assert iblrender.__version__ in cli("--version").stdout


def test_every_script_can_be_imported(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts/benchmarks")
    for script in ROOT.glob("scripts/**/*.py"):
        try:
            runpy.run_path(str(script))
        except ImportError as error:
            if error.name not in ("torch", "bpy"):
                raise


def test_a_render_pickles_with_its_readings_and_without_its_sky():
    picture = iblrender.render(cloudy(rows=512), "shadow", engine="path", resolution=32, spp=8)
    packed = pickle.dumps(picture)
    assert len(packed) < 10**6
    assert pickle.loads(packed).shadow.depth_ev == picture.shadow.depth_ev


def test_a_missing_extra_is_one_line_that_says_what_to_install(here, monkeypatch):
    monkeypatch.setattr("iblrender.metrics.networks.find_spec", lambda name: None)
    done = cli("compare", save("a.exr", cloudy(rows=32)), "a.exr", "--perceptual")
    assert done.exit_code == 2
    assert done.stderr.count("\n") == 1
    assert "'.[perceptual]'" in done.stderr

    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "iblrender.torch", raising=False)
    with pytest.raises(ImportError, match=r"'\.\[torch\]'"):
        __import__("iblrender.torch")
