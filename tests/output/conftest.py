import pytest
from support import cloudy, save

from iblrender import evaluate
from iblrender.sky.degrade import change_sun, clip, expose

AWKWARD = [
    "hdr_[a, b] & 50%_x",
    "=1+1",
    "[red]",
    "<img src=x onerror=alert(1)>",
    "$x^2$ \\input{a} | *b*",
    "</script><script>alert(2)",
]
LONG = "a very long name of a method, with its learning rate 0.0003 and the checkpoint number "


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def crowded(tmp_path_factory, jit):
    """A run of twelve methods with awkward and long names."""
    root = tmp_path_factory.mktemp("crowded")
    labels = [*AWKWARD, *(f"{LONG}{number}" for number in range(6))]
    for number, name in enumerate(AWKWARD[:4]):
        sky = cloudy(number, 32, elevation_deg=20 * number + 10)
        save(root / f"truth/{name}.exr", sky)
        for place in range(len(labels)):
            spoiled = [
                expose(sky, place / 8),
                clip(sky, 4 * place + 4),
                change_sun(sky, shift_deg=place),
            ]
            save(root / f"{place}/{name}.exr", spoiled[place % 3])
    methods = {label: root / str(place) for place, label in enumerate(labels)}
    return evaluate(root / "truth", methods, out=root / "run", workers=1)


@pytest.fixture(scope="session")
def single(tmp_path_factory, jit):
    """One sky against a copy eight times as bright."""
    root = tmp_path_factory.mktemp("single")
    files = save(root / "truth.exr", cloudy()), save(root / "bright.exr", expose(cloudy(), 3))
    return evaluate(*files, out=root / "run")
