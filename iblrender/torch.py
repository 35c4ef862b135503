"""A loss that sees what a sky does to a scene. It needs the `torch` extra."""

import math
from typing import Any

import numpy as np

from iblrender.engines import cell_weights, traced_map
from iblrender.errors import InputError
from iblrender.sky.grid import grid_of
from iblrender.sky.projections import default_projection, projection_named
from iblrender.sky.transport import plan_between

try:
    import torch
except ImportError as error:
    raise ImportError(
        "iblrender.torch needs the `torch` extra: pip install '.[torch]' in iblrender's folder."
    ) from error

__all__ = ["LightingLoss"]

_SCENES = ("sphere", "shadow")
_DOME = ("skylatlong", 48)  # that other projections are moved to: four texels to a cell's side
_DARK_SHARE = 0.01  # of the target's light: below it, errors count in proportion, not in EV
_BLACK = 1e-6  # keeps gradients within half precision where the target is black too
# A matte differs in a few pixels only; this makes a lost sun cost about as much in both terms.
_SHADOW_SCALE = 200.0


class LightingLoss(torch.nn.Module):  # type: ignore[misc]
    """Light two scenes with both skies, and compare the illumination and the shadows.

    Call it as `loss(prediction, target)` on (B, 3, H, W) linear radiance. It sees the sky in cells
    of 7.5°, so it places a sun's light, but cannot tell a sharp sun from one of 5°.
    `projection` defaults as for a Sky.
    """

    def __init__(
        self,
        projection: str = "",
        *,
        illumination_weight: float = 1.0,
        shadow_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.projection = projection and projection_named(projection, "LightingLoss").name
        self.illumination_weight, self.shadow_weight = illumination_weight, shadow_weight
        self._maps = {scene: traced_map(scene) for scene in _SCENES}
        # Not buffers: a model's .half() must not round them, nor its checkpoints carry them.
        self._tensors: dict[Any, Any] = {}

    def forward(self, prediction: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        terms = self.terms(prediction, target)
        total = (
            self.illumination_weight * terms["illumination"] + self.shadow_weight * terms["shadow"]
        )
        return total.mean()

    def terms(self, prediction: torch.Tensor, target: torch.Tensor) -> dict[str, torch.Tensor]:
        """ "illumination" and "shadow", each of shape (B,)."""
        if len(prediction) != len(target):
            raise InputError(
                f"LightingLoss: {len(prediction)} predictions for {len(target)} targets."
            )
        with torch.autocast(prediction.device.type, enabled=False):
            seen, truth = self._fluxes(prediction), self._fluxes(target)
            truth = truth.to(seen)
            cosines = self._constant(seen, "cosines", lambda: self._maps["sphere"].ground_cosines)
            floor = _DARK_SHARE * (truth @ cosines).mean(1).abs()[:, None, None] / math.pi + _BLACK

            def levels_ev(fluxes: torch.Tensor) -> torch.Tensor:
                # A logarithm that is defined for a network's black and negative outputs too.
                return torch.asinh(self._pixels(fluxes, "sphere", "on_object") / floor) / math.log(
                    2
                )

            def lit_shares(fluxes: torch.Tensor) -> torch.Tensor:
                unshadowed = torch.hypot((fluxes @ cosines)[..., None] / math.pi, floor)
                grounds = [self._pixels(fluxes, scene, "on_ground") for scene in _SCENES]
                return torch.cat(grounds, dim=-1) / unshadowed

            return {
                "illumination": (levels_ev(seen) - levels_ev(truth)).square().mean((1, 2)),
                "shadow": _SHADOW_SCALE
                * (lit_shares(seen) - lit_shares(truth)).square().mean((1, 2)),
            }

    def images(self, skies: torch.Tensor) -> dict[str, torch.Tensor]:
        """What the loss sees: each scene's picture, (B, 3, 128, 128)."""
        with torch.autocast(skies.device.type, enabled=False):
            fluxes = self._fluxes(skies)
            return {
                scene: self._pixels(fluxes, scene, None).unflatten(-1, traced.layout.scored.shape)
                for scene, traced in self._maps.items()
            }

    def _fluxes(self, skies: torch.Tensor) -> torch.Tensor:
        """Of each cell, (B, 3, cells). Texels that are not sky are never read, so may be NaN."""
        if skies.ndim != 4 or skies.shape[1] != 3:
            raise InputError(f"LightingLoss: takes (B, 3, H, W) skies, not {tuple(skies.shape)}.")
        height, width = skies.shape[2:]
        projection = self.projection or default_projection(height, width, "LightingLoss")
        grid = grid_of(projection, height, width, "LightingLoss")
        precision = torch.promote_types(skies.dtype, torch.float32)
        if grid.projection.cylindrical and (grid.projection.hemisphere or grid.height % 2 == 0):
            dome = skies[:, :, : grid.height // (2 - grid.projection.hemisphere)].to(precision)
        else:
            dome = self._moved_to_dome(skies.to(precision), grid)
        size = tuple(dome.shape[2:])
        down = self._constant(dome, ("down", size), lambda: cell_weights(*size)[0])
        across = self._constant(dome, ("across", size), lambda: cell_weights(*size)[1])
        return (down @ dome @ across).flatten(2)

    def _moved_to_dome(self, skies: torch.Tensor, grid: Any) -> torch.Tensor:
        dome = grid_of(*_DOME)
        plan = plan_between(grid, dome, 0)
        sources = self._constant(skies, (grid, "sources"), lambda: plan.indices)
        targets = self._constant(skies, (grid, "targets"), lambda: plan.tocoo().row)
        weights = self._constant(skies, (grid, "weights"), lambda: plan.data)
        # With the batch last, each entry of the plan moves one contiguous run.
        texels = skies.flatten(2).flatten(0, 1).T.contiguous()
        moved = texels.new_zeros(plan.shape[0], texels.shape[1])
        moved = moved.index_add(0, targets, texels.index_select(0, sources) * weights[:, None])
        return moved.T.reshape(-1, 3, *dome.shape)

    def _pixels(self, fluxes: torch.Tensor, scene: str, part: str | None) -> torch.Tensor:
        """Radiance, (B, 3, pixels). That of the ground is divided by its albedo."""
        traced = self._maps[scene]

        def chosen() -> Any:
            return (getattr(traced.layout, part) & traced.layout.scored).ravel() if part else ...

        def tint() -> Any:
            albedo = traced.layout.albedo.reshape(-1, 3)[chosen()] if part == "on_ground" else 1
            return (traced.tint[chosen()] / albedo).T

        mixes = self._constant(fluxes, (scene, "mixes"), lambda: traced.mixes)
        pictures = self._constant(fluxes, (scene, part), lambda: traced.pictures[chosen()].T)
        amounts = torch.einsum("ckn,bcn->bck", mixes, fluxes)
        return amounts @ pictures * self._constant(fluxes, (scene, part, "tint"), tint)

    def _constant(self, like: torch.Tensor, name: Any, make: Any) -> torch.Tensor:
        key = (name, like.device, like.dtype)
        if key not in self._tensors:
            array = np.ascontiguousarray(make())
            dtype = like.dtype if array.dtype.kind == "f" else torch.int64
            # One made during validation must still serve a training step.
            with torch.inference_mode(False):
                self._tensors[key] = torch.tensor(array, dtype=dtype, device=like.device)
        return self._tensors[key]
