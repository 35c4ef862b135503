"""A loss that sees what a sky does to a scene."""

import math
from typing import Any

import numpy as np
import torch

from iblrender.base.arrays import FloatArray
from iblrender.base.errors import InputError
from iblrender.engines import traced_map
from iblrender.lighting.cells import cell_weights
from iblrender.sky.grid import grid_of
from iblrender.sky.projections import default_projection, projection_named
from iblrender.sky.transport import plan_between

_SCENES = ("sphere", "shadow")
_DOME = ("skylatlong", 48)  # that other projections are moved to: four texels to a cell's side
_DARK_SHARE = 0.01  # of the target's light: below it, errors count in proportion, not in EV
_BLACK = 1e-6  # keeps gradients within half precision where the target is black too
# A matte differs in a few pixels only; this makes a lost sun cost about as much in both terms.
_SHADOW_SCALE = 200.0


class _TopRows(torch.autograd.Function):  # type: ignore[misc]
    """A matrix times the top rows of images. Slicing would write a gradient three times over."""

    @staticmethod
    def forward(context: Any, matrix: torch.Tensor, images: torch.Tensor) -> torch.Tensor:
        context.padded = torch.nn.functional.pad(matrix, (0, images.shape[2] - matrix.shape[1]))
        top = images.flatten(0, 1)[:, : matrix.shape[1]]
        return torch.bmm(matrix.expand(len(top), -1, -1), top).unflatten(0, images.shape[:2])

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        rows = gradient.flatten(0, 1)
        spread = torch.bmm(context.padded.T.expand(len(rows), -1, -1), rows)
        return None, spread.unflatten(0, gradient.shape[:2])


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
                return torch.asinh(self._pixels(fluxes, "sphere", whole=False) / floor) / math.log(
                    2
                )

            def per_unshadowed(fluxes: torch.Tensor) -> torch.Tensor:
                return fluxes / torch.hypot((fluxes @ cosines)[..., None] / math.pi, floor)

            gap = per_unshadowed(seen) - per_unshadowed(truth)
            mattes = sum(self._matte_square(gap, scene) for scene in _SCENES) / len(_SCENES)
            return {
                "illumination": (levels_ev(seen) - levels_ev(truth)).square().mean((1, 2)),
                "shadow": _SHADOW_SCALE * mattes,
            }

    def images(self, skies: torch.Tensor) -> dict[str, torch.Tensor]:
        """What the loss sees: each scene's picture, (B, 3, 128, 128)."""
        with torch.autocast(skies.device.type, enabled=False):
            fluxes = self._fluxes(skies)
            return {
                scene: self._pixels(fluxes, scene, whole=True).unflatten(
                    -1, traced.layout.scored.shape
                )
                for scene, traced in self._maps.items()
            }

    def _fluxes(self, skies: torch.Tensor) -> torch.Tensor:
        """Of each cell, (B, 3, cells). Texels that are not sky are never read, so may be NaN."""
        if skies.ndim != 4 or skies.shape[1] != 3:
            raise InputError(f"LightingLoss: takes (B, 3, H, W) skies, not {tuple(skies.shape)}.")
        height, width = skies.shape[2:]
        projection = self.projection or default_projection(height, width, "LightingLoss")
        grid = grid_of(projection, height, width, "LightingLoss")
        skies = skies.to(torch.promote_types(skies.dtype, torch.float32))
        if grid.projection.cylindrical and (grid.projection.hemisphere or height % 2 == 0):
            size = (height if grid.projection.hemisphere else height // 2, width)
        else:
            skies = self._moved_to_dome(skies, grid)
            size = grid_of(*_DOME).shape
        down = self._constant(skies, ("down", size), lambda: cell_weights(*size)[0])
        across = self._constant(skies, ("across", size), lambda: cell_weights(*size)[1])
        return (_TopRows.apply(down, skies) @ across).flatten(2)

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

    def _amounts(self, fluxes: torch.Tensor, scene: str) -> torch.Tensor:
        """Of each of the scene's pictures, (B, 3, rank)."""
        mixes = self._constant(fluxes, (scene, "mixes"), lambda: self._maps[scene].coefficients)
        return torch.einsum("ckn,bcn->bck", mixes, fluxes)

    def _pixels(self, fluxes: torch.Tensor, scene: str, whole: bool) -> torch.Tensor:
        """Radiance, (B, 3, pixels): of the whole picture, or of its object."""
        traced = self._maps[scene]
        chosen = slice(None) if whole else traced.layout.on_object.ravel()
        pictures = self._constant(fluxes, (scene, whole), lambda: traced.basis[chosen].T)
        tint = self._constant(fluxes, (scene, whole, "tint"), lambda: traced.tint[chosen].T)
        return self._amounts(fluxes, scene) @ pictures * tint

    def _matte_square(self, fluxes: torch.Tensor, scene: str) -> torch.Tensor:
        """The mean square of the ground's radiance over its albedo, without making its pixels."""

        def root() -> FloatArray:
            traced = self._maps[scene]
            ground = (traced.layout.on_ground & traced.layout.scored).ravel()
            # The ground is grey, so one channel speaks for all.
            scale = traced.tint[ground, :1] / traced.layout.albedo.reshape(-1, 3)[ground, :1]
            triangle = np.asarray(np.linalg.qr(traced.basis[ground] * scale, "r"))
            return np.asarray(triangle.T / math.sqrt(len(scale)))

        factor = self._constant(fluxes, (scene, "ground"), root)
        return (self._amounts(fluxes, scene) @ factor).square().sum(-1).mean(-1)

    def _constant(self, like: torch.Tensor, name: Any, make: Any) -> torch.Tensor:
        key = (name, like.device, like.dtype)
        if key not in self._tensors:
            array = np.ascontiguousarray(make())
            dtype = like.dtype if array.dtype.kind == "f" else torch.int64
            # One made during validation must still serve a training step.
            with torch.inference_mode(False):
                self._tensors[key] = torch.tensor(array, dtype=dtype, device=like.device)
        return self._tensors[key]
