import os
from pathlib import Path

import pytest
from hypothesis import settings

from iblrender.engines.variants import choose_variant, find_problem

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real skies and public test files."""
    folder = os.environ.get("IBLRENDER_TEST_DATA")
    if not folder:
        pytest.skip("set IBLRENDER_TEST_DATA to the folder of real skies")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(pytestconfig):
    """Scenes are traced once for all tests, and never into the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IBLRENDER_CACHE_DIR", str(pytestconfig.cache.mkdir("traced")))
        yield


@pytest.fixture(autouse=True)
def _small_figures(monkeypatch):
    """Tracing every scene at print size would take half a minute."""
    monkeypatch.setattr("iblrender.runs.pictures.PRINT_RESOLUTION", 128)


@pytest.fixture(scope="session")
def jit():
    """For what only CUDA and LLVM can do."""
    if choose_variant("auto") == "scalar":
        pytest.skip(find_problem("llvm"))


@pytest.fixture(scope="session", params=["relight", "path"])
def engine(request):
    """Keywords of `render` and `compare` for each engine in turn."""
    if request.param == "relight":
        request.getfixturevalue("jit")
        return {"engine": "relight"}
    return {"engine": "path", "resolution": 48}


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
