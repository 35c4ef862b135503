import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real skies and public test files."""
    folder = os.environ.get("IBLRENDER_TEST_DATA")
    if not folder:
        pytest.skip("set IBLRENDER_TEST_DATA to the folder of real skies")
    return Path(folder)
