"""The pretrained networks behind LPIPS and CLIP-IQA. PyTorch is imported only when one is used."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError

HUB = "hub"
"""In place of a folder of weights: fetch them from the Hugging Face Hub."""

_VGG = ("timm/vgg16.tv_in1k", "model.safetensors")
_CLIP = ("timm/resnet50_clip.openai", "open_clip_model.safetensors")
_METRICS = ("sky.lpips", "sky.clip_iqa")
_PROMPTS = ["Good photo.", "Bad photo."]
_LOGIT_SCALE = 100


def backbones(weights: str) -> dict[str, str]:
    """Each metric's network and a hash of its weights, to be recorded with its scores."""
    found = {}
    for metric, (repository, _), path in zip(
        _METRICS, (_VGG, _CLIP), _weight_files(weights), strict=True
    ):
        with path.open("rb") as file:
            found[metric] = f"{repository}@{hashlib.file_digest(file, 'sha256').hexdigest()[:12]}"
    return found


def _weight_files(weights: str) -> list[Path]:
    if not all(map(find_spec, ("torch", "torchvision", "torchmetrics", "open_clip"))):
        raise InputError(
            "LPIPS and CLIP-IQA need the `perceptual` extra: "
            "pip install '.[perceptual]' in iblrender's folder."
        )
    return [_weight_file(weights, *model) for model in (_VGG, _CLIP)]


def lpips(weights: str, a: FloatArray, b: FloatArray) -> float:
    """The distance between two (H, W, 3) pictures from 0 to 1."""
    network = _lpips_network(weights)
    return float(network(_batch(a), _batch(b), normalize=True))


def clip_iqa(weights: str, picture: FloatArray) -> float:
    model, normalise, anchors = _clip_network(weights)
    features = model.encode_image(normalise(_batch(picture)), normalize=True)
    return float((_LOGIT_SCALE * features @ anchors.T).softmax(dim=-1)[0, 0])


@cache
def _weight_file(weights: str, repository: str, name: str) -> Path:
    if weights != HUB:
        path = Path(weights, repository.partition("/")[2], name)
        if not path.is_file():
            raise InputError(
                f"{path}: no such file. Get it with: "
                f"hf download {repository} {name} --local-dir {path.parent}"
            )
        return path
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(repository, name))
    except OSError as error:
        raise InputError(
            f"{repository}: its weights cannot be downloaded from the Hugging Face Hub. "
            "Check the connection, or name a folder that holds them with --weights."
        ) from error


@cache
def _lpips_network(weights: str) -> Any:
    path = _weight_files(weights)[0]
    from safetensors.torch import load_file
    from torchmetrics.functional.image.lpips import _LPIPS

    # The public class would fetch the same VGG16 from torchvision's own server.
    network = _LPIPS(pretrained=True, net="vgg", pnet_rand=True)
    trained = load_file(path)
    # Its slices keep the numbers that the layers have in VGG16's `features`.
    names = {key: "features." + ".".join(key.split(".")[-2:]) for key in network.net.state_dict()}
    network.net.load_state_dict({key: trained[name] for key, name in names.items()})
    return network.eval().requires_grad_(False)


@cache
def _clip_network(weights: str) -> tuple[Any, Any, Any]:
    path = _weight_files(weights)[1]
    import open_clip
    import torch
    from torchvision.transforms import Normalize

    model = open_clip.create_model("RN50-quickgelu", str(path))
    # CLIP-IQA is defined without the positional embedding, which ties CLIP to one size.
    pool = model.visual.attnpool
    pool.positional_embedding = torch.nn.Parameter(torch.zeros_like(pool.positional_embedding[:1]))
    model.eval().requires_grad_(False)
    normalise = Normalize(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)
    return model, normalise, model.encode_text(open_clip.tokenize(_PROMPTS), normalize=True)


def _batch(picture: FloatArray) -> Any:
    import torch

    return torch.tensor(picture, dtype=torch.float32).permute(2, 0, 1)[None]
