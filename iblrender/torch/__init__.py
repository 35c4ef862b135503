"""A loss to train with, and a metric to validate with. They need the `torch` extra."""

try:
    import torch  # noqa: F401
    import torchmetrics  # noqa: F401
except ImportError as error:
    raise ImportError(
        "iblrender.torch needs the `torch` extra: pip install '.[torch]' in iblrender's folder."
    ) from error

from iblrender.torch.loss import LightingLoss
from iblrender.torch.metric import LightingMetric

__all__ = ["LightingLoss", "LightingMetric"]
