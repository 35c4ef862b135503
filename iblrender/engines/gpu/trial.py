"""Run the GPU's trial in a child process, and explain how it ended."""

import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from iblrender.base.errors import RendererError
from iblrender.base.progress import counting
from iblrender.engines.gpu.driver import CHOOSE_A_GPU, load_driver

VERDICT_NAME = "verdict.txt"
"""In the child's scratch folder: what is wrong with the GPU, or `PASSED`."""
PASSED = "passed"

_LONGEST_SECONDS = 600  # OptiX compiles every kernel first; past this the GPU is taken to hang
_API_ERROR = re.compile(r"API error 0*(\d+)")
_OPTIX_CACHE_REMEDY = (
    "OptiX cannot use its cache in ~/.drjit, as happens on a network file system or one without "
    "locks; set OPTIX_CACHE_PATH to a folder on a local disk"
)
_REMEDIES = {
    "2": f"the GPU is out of memory; {CHOOSE_A_GPU}",
    **dict.fromkeys(("7010", "7011", "7012", "7013"), _OPTIX_CACHE_REMEDY),
}

on_trial = False
"""True in the child, which must use the GPU before it has passed."""


def find_gpu_problem(*, afresh: bool = False) -> str | None:
    """Why CUDA cannot serve, with the remedy; None if it can. This process touches no GPU.

    `afresh` renders the known pictures even if this driver and device have a verdict.
    """
    if on_trial:
        return None
    try:
        load_driver()
    except RendererError as error:
        return str(error)
    with TemporaryDirectory(prefix="iblrender-") as scratch, counting(1, "Trying the GPU"):
        command = [sys.executable, "-P", "-m", "iblrender.engines.gpu", scratch]
        try:
            child = subprocess.run(
                command + ["--afresh"] * afresh,
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_LONGEST_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"its trial did not end in {_LONGEST_SECONDS} s; use --variant llvm"
        if child.returncode:
            return _explain_crash(child.returncode, child.stderr)
        verdict = Path(scratch, VERDICT_NAME).read_text(encoding="utf-8")
    return None if verdict == PASSED else verdict


def _explain_crash(status: int, stderr: str) -> str:
    """Both Dr.Jit and Python give the cause on their last line."""
    last_line = stderr.strip().rpartition("\n")[2].strip("> .") or f"exit status {status}"
    code = _API_ERROR.search(last_line)
    remedy = _REMEDIES.get(code[1] if code else "", "use --variant llvm")
    return f"its trial crashed ({last_line}); {remedy}"
