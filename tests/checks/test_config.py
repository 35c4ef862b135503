"""Limit files, as people type them."""

from pathlib import Path

import pytest

from iblrender import InputError
from iblrender.checks.config import read_config
from iblrender.checks.limits import Limit


@pytest.mark.parametrize(
    "text",
    [
        '[tool.iblrender.limits]\n"shadow.depth_ev" = 1.0\n',
        "\ufeff[tool.iblrender]\r\nlimits.shadow.depth_ev = 1\r\n",
        "[limits]\nshadow.depth_ev = { mean = 1 }  # a comment\n",
        'on = "Mean"\n[limits.shadow]\ndepth_ev = 1e0',
    ],
)
def test_spellings_of_one_limit(here, text):
    Path("limits.toml").write_bytes(text.encode())
    assert read_config(Path("limits.toml")).limits == [Limit("shadow.depth_ev", 1.0, "mean")]


def test_pyproject_is_found_and_methods_have_their_own_limits(here):
    assert read_config(None).limits == []
    Path("pyproject.toml").write_text(
        '[project]\nname = "x"\n[tool.iblrender]\non = "p90"\nbaseline = "ci/base.json"\n'
        "[tool.iblrender.methods.ours.limits]\nsphere.nrmse = 0.1\n"
        "[tool.iblrender.tolerances]\nsphere.nrmse = 0\n"
    )
    config = read_config(None)
    assert config.method_limits == {"ours": [Limit("sphere.nrmse", 0.1, "p90")]}
    assert (config.baseline, config.tolerances) == (Path("ci/base.json"), {"sphere.nrmse": 0})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[limts]\nsphere.nrmse = 1", "Did you mean limits?"),
        ("[tool.iblrendr.limits]\nsphere.nrmse = 1", r"Did you mean \[tool.iblrender\]"),
        ("[methods.ours.limit]\nsphere.nrmse = 1", "Did you mean limits?"),
        ("shadow.depth_ev = 1", "Put limits in the table"),
        ("[limits]\nsphere.nrmse = { wrost = 1 }", "Did you mean worst?"),
        ('[limits]\nsphere.nrmse = "0,25"', "not a number"),
        ("[limits]\nsphere.nrmse = -1", "not a number of 0 or more"),
        ("[limits]\nsphere.nrmse = 0,25", "not valid TOML.*line 2"),
        ("", "holds no settings"),
    ],
)
def test_a_mistake_is_named(here, text, cause):
    Path("limits.toml").write_text(text)
    with pytest.raises(InputError, match=f"^limits.toml: .*{cause}"):
        read_config(Path("limits.toml"))
