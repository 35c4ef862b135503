"""The best, median and worst cases, as pictures whose exposure a browser can change."""

import base64
import hashlib
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from iblrender.base.arrays import FloatArray
from iblrender.base.text import printable
from iblrender.metrics.text import value_text
from iblrender.runs.pictures import kept_pictures, scene_names
from iblrender.runs.run import Run
from iblrender.tables.cells import headline_text
from iblrender.tables.overview import finding_text

_PICTURE_BYTES = 7 * 10**6
_LARGEST_SIDE = 256
_KNEE = 0.02  # of display white: codes are linear below it and logarithmic above


def shown_cases(run: Run) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The cases, which name their pictures, and those pictures. The worst cases go in first."""
    metrics, by_method = run.overview.metrics, run.overview.cases.methods
    cases: dict[tuple[str, str], dict[str, Any]] = {}
    images: dict[str, Any] = {}
    for place in "worst", "median", "best":
        for method, skies in by_method.items():
            row = run.row(method, skies[place])
            full = sum(len(image["png"]) for image in images.values()) > _PICTURE_BYTES
            if (method, row.sky) in cases or full or not (pictures := kept_pictures(run, row)):
                continue
            gain = float(pictures["exposure"])
            parts = {"sky": "sky"} | {name: f"scene/{name}" for name in scene_names(pictures)}
            views = [
                [
                    printable(name),
                    *(
                        _add(images, pictures[f"{side}/{part}"] * gain)
                        for side in ("reference", "candidate")
                    ),
                ]
                for name, part in parts.items()
                if f"reference/{part}" in pictures
            ]
            places = " and ".join(name for name, sky in skies.items() if sky == row.sky)
            values = {n: value_text(row.value(n), metrics[n]) for n in run.overview.headline}
            cases[method, row.sky] = {
                "method": printable(method),
                "sky": printable(row.sky),
                "place": places.capitalize() if run.overview.skies > 1 else "",
                "score": headline_text(run.overview, values, None),
                "findings": [printable(finding_text(f, method)) for f in row.measured.findings],
                "views": views,
            }
    order = list(by_method)
    return [cases[key] for key in sorted(cases, key=lambda key: order.index(key[0]))], images


def _add(images: dict[str, Any], picture: FloatArray) -> str:
    """Its name among the images, which methods that share a reference share too."""
    name = hashlib.sha256(picture.tobytes()).hexdigest()[:12]
    if name not in images:
        if (step := math.ceil(max(picture.shape) / _LARGEST_SIDE)) > 1:
            channels = [
                Image.fromarray(np.float32(c)).reduce(step) for c in np.moveaxis(picture, -1, 0)
            ]
            picture = np.stack([np.asarray(channel) for channel in channels], axis=-1)
        top = math.asinh(max(float(picture.max()), 1) / _KNEE)
        codes = np.round(np.arcsinh(picture / _KNEE) * (255 / top)).astype(np.uint8)
        png = io.BytesIO()
        Image.fromarray(codes).save(png, "png")
        images[name] = {"png": base64.b64encode(png.getvalue()).decode(), "knee": _KNEE, "top": top}
    return name
