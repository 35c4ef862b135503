"""A loss that sees what a sky does to a scene. It needs the `torch` extra."""

try:
    from iblrender.torch.loss import LightingLoss
except ModuleNotFoundError as error:
    raise ImportError(
        "iblrender.torch needs the `torch` extra: pip install '.[torch]' in iblrender's folder."
    ) from error

__all__ = ["LightingLoss"]
