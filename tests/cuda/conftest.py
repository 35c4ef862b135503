"""A machine whose NVIDIA driver is a stand-in: kernels are generated, but never run."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

COUNTING_TEXTURES = Path(__file__).with_name("counting_textures.c")


@dataclass(frozen=True)
class Machine:
    folder: Path
    library: Path
    home: Path

    @property
    def cache(self):
        return self.folder / "cache"

    def python(self, *arguments, **variables):
        environment = {
            "DRJIT_LIBCUDA_PATH": self.library,
            "DRJIT_LIBOPTIX_PATH": self.library,
            "HOME": self.home,
            "IBLRENDER_CACHE_DIR": self.cache,
            "MOCK_LOG": self.folder / "driver.log",
        } | variables
        return subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )

    def iblrender(self, *arguments, **variables):
        return self.python("-m", "iblrender", *arguments, **variables)

    def processes_on_a_gpu(self):
        log = self.folder / "driver.log"
        return set(re.findall(r"pid (\d+) context", log.read_text())) if log.exists() else set()


@pytest.fixture(scope="session")
def stand_in(tmp_path_factory):
    source = os.environ.get("IBLRENDER_TEST_CUDA_STAND_IN")
    if not (source and Path(source).is_file() and shutil.which("cc")):
        pytest.skip("needs cc, and IBLRENDER_TEST_CUDA_STAND_IN set to the stand-in's C file")
    library = tmp_path_factory.mktemp("stand_in") / "libcuda_stand_in.so"
    flags = "-w", "-shared", "-fPIC", "-pthread", f'-DSTAND_IN="{Path(source).resolve()}"'
    subprocess.run(["cc", *flags, "-o", library, COUNTING_TEXTURES], check=True)
    return library


@pytest.fixture
def machine(stand_in, tmp_path):
    return Machine(tmp_path, stand_in, home=stand_in.parent)
