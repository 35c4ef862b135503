import csv
import shutil
from contextlib import contextmanager

import pytest
from support import cloudy, overcast, save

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


@contextmanager
def without_its_picture():
    """comparison.png takes longer than the scores."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("iblrender.evaluation._write_picture", lambda run: None)
        yield


@pytest.fixture(scope="session")
def awkward():
    return AWKWARD


@pytest.fixture(scope="session")
def crowded(tmp_path_factory, jit):
    """Twelve methods with awkward and long names, on two skies."""
    root = tmp_path_factory.mktemp("crowded")
    labels = [*AWKWARD, *(f"{LONG}{number}" for number in range(6))]
    for number, name in enumerate([AWKWARD[1], AWKWARD[3]]):
        sky = cloudy(number, 32, elevation_deg=40 * number + 20)
        save(root / f"truth/{name}.exr", sky)
        for place in range(len(labels)):
            spoil = [
                lambda sky, amount: expose(sky, amount / 8),
                lambda sky, amount: clip(sky, 4 * amount + 4),
                lambda sky, amount: change_sun(sky, shift_deg=amount),
            ][place % 3]
            save(root / f"{place}/{name}.exr", spoil(sky, place))
    methods = {label: root / str(place) for place, label in enumerate(labels)}
    with without_its_picture():
        return evaluate(root / "truth", methods, out=root / "run", workers=1)


@pytest.fixture(scope="session")
def study(tmp_path_factory, jit):
    """Three methods on nine skies, by a manifest with a time of day. Sky 8 is overcast.

    `ours` is off by (n − 5) / 10 EV on sky n, and `ours_v2` by 1 EV. `clipped` has lost the sun
    but for that of sky 1, and its sky 0 cannot be read.
    """
    root, rows = tmp_path_factory.mktemp("study"), []
    for n in range(9):
        sky = cloudy(n, 32, elevation_deg=10 + 8 * n) if n < 8 else overcast(32)
        own = {
            "ours": expose(sky, (n - 5) / 10),
            "ours_v2": expose(sky, 1),
            "clipped": sky if n == 1 else clip(sky, 2),
        }
        save(root / f"truth/{n}.exr", sky)
        for method, each in own.items():
            save(root / f"{method}/{n}.exr", each)
            rows.append(
                [f"truth/{n}.exr", f"{method}/{n}.exr", method, f"sky{n}", f"{9 + n // 3}:30"]
            )
    (root / "clipped/0.exr").write_bytes(b"cut short")
    with (root / "pairs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["reference", "candidate", "method", "sky", "time"], *rows])
    with without_its_picture():
        return evaluate(
            root / "pairs.csv", out=root / "run", scenes=["sphere", "shadow"], workers=1
        )


@pytest.fixture(scope="session")
def unpaired(study):
    root = study.folder.parent
    methods = [root / "ours_v2", root / "clipped"]
    return evaluate(root / "truth", methods, out=root / "sets", unpaired=True, workers=1)


@pytest.fixture(scope="session")
def single(tmp_path_factory, jit):
    """One sky against a copy eight times as bright."""
    root = tmp_path_factory.mktemp("single")
    files = save(root / "truth.exr", cloudy()), save(root / "bright.exr", expose(cloudy(), 3))
    with without_its_picture():
        return evaluate(*files, out=root / "run")


@pytest.fixture(scope="session", params=["chromium", "firefox"])
def browser(request):
    """One for all tests. Its programs are named, so that Selenium downloads none."""
    webdriver = pytest.importorskip("selenium.webdriver")
    names = {"chromium": ("chromium", "chromedriver"), "firefox": ("firefox-esr", "geckodriver")}
    program, driver = map(shutil.which, names[request.param])
    if not (program and driver):
        pytest.skip("needs {} and {} on PATH".format(*names[request.param]))
    if request.param == "chromium":
        start, options = webdriver.Chrome, webdriver.ChromeOptions()
        service = webdriver.ChromeService(driver)
        options.add_argument("--no-sandbox")  # as root, in a container
        options.add_argument("--disable-features=BackForwardCache")  # so Back loads the page again
    else:
        start, options = webdriver.Firefox, webdriver.FirefoxOptions()
        service = webdriver.FirefoxService(driver)
    options.binary_location, options.enable_bidi = program, True
    options.add_argument("--headless")
    with start(options, service) as started:
        yield started
