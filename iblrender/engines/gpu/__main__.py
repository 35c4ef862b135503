"""The child process of the trial: `python -m iblrender.engines.gpu SCRATCH [--afresh]`."""

import hashlib
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

from iblrender.base.errors import InputError, RendererError
from iblrender.base.files import write_text
from iblrender.engines import health
from iblrender.engines.cache import cache_folder
from iblrender.engines.gpu import trial
from iblrender.engines.gpu.driver import usable_hardware
from iblrender.engines.native import dr, mi
from iblrender.engines.sources import source_digest
from iblrender.engines.variants import library_versions, using


def _verdict(scratch: Path, afresh: bool) -> str:
    """What is wrong with the GPU, or `PASSED`."""
    # Every time, since a GPU that passed may be full today, or in a container without OptiX.
    try:
        hardware = usable_hardware()
        _trace_a_ray()
    except RendererError as error:
        return str(error)

    facts = repr((platform.node(), hardware, library_versions(), source_digest(health.__name__)))
    kept = cache_folder() / f"gpu-{hashlib.sha256(facts.encode()).hexdigest()[:32]}.txt"
    with suppress(OSError, ValueError):
        if afresh:
            kept.unlink()  # first, since a crash below leaves no new verdict
        elif verdict := kept.read_text(encoding="utf-8"):
            return verdict
    # The GPU must trace for itself, and what it traces before it has passed must not be kept.
    os.environ["IBLRENDER_CACHE_DIR"] = str(scratch)
    wrong = health.find_wrong_picture("cuda")
    remedy = "use --variant llvm (`iblrender doctor` tries again)"
    verdict = f"{wrong}; {remedy}" if wrong else trial.PASSED
    with suppress(InputError):  # a cache that cannot be written only costs time
        write_text(kept, verdict)
    return verdict


def _trace_a_ray() -> None:
    try:
        with using("cuda"):
            scene = mi.load_dict({"type": "scene", "ball": {"type": "sphere"}})
            dr.eval(scene.ray_test(mi.Ray3f(mi.Point3f(0, 0, -2), mi.Vector3f(0, 0, 1))))
    except (ImportError, RuntimeError) as error:
        raise RendererError(
            f"it cannot trace rays ({str(error).splitlines()[0]}); it needs the driver's OptiX "
            "library, which a container gets with NVIDIA_DRIVER_CAPABILITIES=all, "
            "or use --variant llvm"
        ) from error


if __name__ == "__main__":
    trial.on_trial = True
    folder = Path(sys.argv[1])
    write_text(folder / trial.VERDICT_NAME, _verdict(folder, "--afresh" in sys.argv))
