import pytest
from support import cloudy, save

from iblrender.sky.degrade import clip, expose


@pytest.fixture
def sets(here, jit):
    """Folders of five small skies: the truth, a slightly bright copy and a clipped one."""
    for number in range(5):
        sky = cloudy(number, 32, elevation_deg=10 + 17 * number, flux=6 * (number > 0))
        save(f"truth/{number}.exr", sky)
        save(f"bright/{number}.exr", expose(sky, 0.125))
        save(f"clipped/{number}.exr", clip(sky, 4))
    return here
