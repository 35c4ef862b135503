"""Every layout that users hold. Pairing looks at names alone, so the files are empty."""

from pathlib import Path

import pytest

from iblrender import InputError
from iblrender.cli.compare import _labelled
from iblrender.runs.manifest import read_manifest
from iblrender.runs.pairing import label_paths, pair_paths

pytestmark = pytest.mark.usefixtures("here")


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def paired(reference, candidate, suffix=""):
    pairing = pair_paths(Path(reference), {"m": Path(candidate)}, "_gt", suffix)
    found = {p.sky: (p.reference.as_posix(), p.candidate.as_posix()) for p in pairing.pairs}
    return found, [unmatched.path for unmatched in pairing.unmatched]


def test_by_relative_path_across_formats():
    touch(
        "t/20140601/1200/envmap.exr",
        "t/20140601/1200/envmap.meta.xml",
        "t/20140602/1200/envmap.exr",
    )
    touch(
        "c/20140601/1200/envmap.HDR", "c/20140601/1200/envmap.png", "c/spare.exr", "c/._spare.exr"
    )
    assert paired("t", "c") == (
        {"20140601/1200/envmap": ("t/20140601/1200/envmap.exr", "c/20140601/1200/envmap.HDR")},
        [str(Path("t/20140602/1200/envmap.exr")), str(Path("c/spare.exr"))],
    )


def test_by_suffix_within_one_folder():
    touch("d/1.exr", "d/1_gt.exr", "d/2_gt.exr", "d/3.exr")
    found, unmatched = paired("d", "d")
    assert found == {"1": ("d/1_gt.exr", "d/1.exr")}
    assert sorted(Path(path).name for path in unmatched) == ["2_gt.exr", "3.exr"]


def test_by_suffixes_in_two_folders():
    touch("t/a_gt.exr", "c/a_pred.exr")
    assert paired("t", "c", "_pred")[0] == {"a": ("t/a_gt.exr", "c/a_pred.exr")}
    with pytest.raises(InputError, match=r"no name matches.*--candidate-suffix"):
        paired("t", "c")


def test_ground_truth_never_stands_in_for_a_candidate():
    touch("t/a_gt.exr", "c/a_gt.exr")
    for folder in "t", "c":
        with pytest.raises(InputError, match="only ground truth"):
            paired("t", folder)
    touch("c/b.exr")
    assert paired("t", "c", "_gt") == ({"a": ("t/a_gt.exr", "c/a_gt.exr")}, [str(Path("c/b.exr"))])


def test_two_hdr_files_for_one_sky_are_both_named():
    touch("t/a.exr", "c/a.exr", "c/a.hdr")
    with pytest.raises(InputError, match=r"a\.exr and .*a\.hdr: two files"):
        paired("t", "c")


def test_labels():
    touch("lr=0.1/out/a.exr", "lr=0.2/out/a.exr")
    assert _labelled("lr=0.1/out") == (None, Path("lr=0.1/out"))
    assert _labelled("a=b=lr=0.1/out") == ("a=b", Path("lr=0.1/out"))
    unlabelled = [(None, Path("lr=0.1/out")), (None, Path("lr=0.2/out"))]
    assert list(label_paths(unlabelled, Path("truth"))) == ["lr=0.1/out", "lr=0.2/out"]
    with pytest.raises(InputError, match="is taken"):
        label_paths([("x", Path("a")), ("x", Path("b"))], Path("truth"))


@pytest.mark.parametrize(
    "text",
    [
        'reference,candidate,day\nt/a.exr,"c/a, b.exr",1\n',
        "\ufeffReference;CANDIDATE;Day\r\n\r\nt\\a.exr;c\\a, b.exr;1\r\n;;\r\n",
        "My pairs\n\nreference\tcandidate\tday\t\n t/a.exr \tc/a, b.exr\t1\t\n",
    ],
)
def test_a_manifest_as_spreadsheets_save_it(here, text):
    (here / "pairs.csv").write_bytes(text.encode())
    (pair,) = read_manifest(here / "pairs.csv").pairs
    assert (pair.reference, pair.candidate) == (here / "t/a.exr", here / "c/a, b.exr")
    assert (pair.sky, pair.groups) == ("t/a", {"day": "1"})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"truth,generated\na,b\n", "no header row"),
        (b"reference,candidate\n", "lists no pair"),
        (b"reference,candidate\na.exr,\n", "line 2: its candidate is empty"),
        (b"reference,candidate\na.exr,b, c.exr\n", "line 2: more cells"),
        (
            b"reference,candidate\na.exr,b.exr\na.exr,c.exr\n",
            "line 3: the sky 'a' is listed already",
        ),
        ("reference,candidate\né,b\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_a_bad_manifest_names_its_cause(text, cause):
    Path("pairs.csv").write_bytes(text)
    with pytest.raises(InputError, match=cause):
        read_manifest(Path("pairs.csv"))
