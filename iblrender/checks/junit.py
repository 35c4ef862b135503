"""Checks as the JUnit XML that CI services show."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from iblrender.base.files import write_text
from iblrender.base.text import printable
from iblrender.checks.outcome import Check


def write_junit(path: Path, checks: Sequence[Check], footer: str = "") -> None:
    skipped = [check for check in checks if check.skipped and not (check.checked or check.failures)]
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root,
        "testsuite",
        name="iblrender",
        tests=str(len(checks)),
        failures=str(sum(bool(check.failures) for check in checks)),
        errors="0",
        skipped=str(len(skipped)),
    )
    for check in checks:
        names = {"classname": printable(check.method), "name": printable(check.name)}
        case = ElementTree.SubElement(suite, "testcase", names)
        if check.failures:
            lines = [printable(line) for line in (*check.failures, footer)]
            ElementTree.SubElement(case, "failure", message=lines[0]).text = "\n".join(lines)
        elif check in skipped:
            ElementTree.SubElement(case, "skipped", message="the reference leaves it undefined")
    ElementTree.indent(root)
    write_text(path, ElementTree.tostring(root, encoding="unicode") + "\n")
