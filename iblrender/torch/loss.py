"""A loss that sees what a sky does to a scene."""

import math
from typing import Literal

import numpy as np
import torch

from iblrender.base.arrays import FloatArray
from iblrender.engines import traced_map
from iblrender.lighting.cells import cell_weights
from iblrender.sky.grid import grid_of
from iblrender.sky.projections import projection_named
from iblrender.torch.batches import grid_of_batch, require_pairs
from iblrender.torch.constants import Constants
from iblrender.torch.domes import dome_grid, resampled

_NAME = "LightingLoss"
_SCENES = ("sphere", "shadow")
_DARK_SHARE = 0.01  # of the target's light: below it, errors count in proportion, not in EV
_BLACK = 1e-6  # keeps gradients within half precision where the target is black too
# A matte differs in a few pixels only; this makes a lost sun cost about as much in both terms.
_SHADOW_SCALE = 200.0
# Chosen on a small autoencoder: see docs/training.md.
_FLUX_SCALE = 10.0

_Part = Literal["picture", "object", "ground"]


class LightingLoss(torch.nn.Module):  # type: ignore[misc]
    """Compare two skies by the illumination and the shadows in two scenes, and by their flux.

    Call it as `loss(prediction, target)` on (B, 3, H, W) linear radiance. The scenes see the sky in
    cells of 7.5°, and the flux is compared in texels of 1.9° or more. `projection` defaults as for
    a Sky.
    """

    def __init__(
        self,
        projection: str = "",
        *,
        illumination_weight: float = 1.0,
        shadow_weight: float = 1.0,
        flux_weight: float = 1.0,
    ) -> None:
        super().__init__()
        self.projection = projection and projection_named(projection, _NAME).name
        self.illumination_weight = illumination_weight
        self.shadow_weight = shadow_weight
        self.flux_weight = flux_weight
        self._maps = {scene: traced_map(scene) for scene in _SCENES}
        self._constants = Constants()

    def forward(self, prediction: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        terms = self.terms(prediction, target)
        total = (
            self.illumination_weight * terms["illumination"]
            + self.shadow_weight * terms["shadow"]
            + self.flux_weight * terms["flux"]
        )
        return total.mean()

    def terms(self, prediction: torch.Tensor, target: torch.Tensor) -> dict[str, torch.Tensor]:
        """The terms "illumination", "shadow" and "flux", unweighted, each of shape (B,)."""
        with torch.autocast(prediction.device.type, enabled=False):
            seen_dome = self._domes(prediction)
            true_dome = self._domes(target).to(seen_dome)
            require_pairs(prediction, target, _NAME)
            seen, truth = self._cell_fluxes(seen_dome), self._cell_fluxes(true_dome)
            floor = _DARK_SHARE * self._open_ground(truth).mean(1, keepdim=True).abs() + _BLACK
            return {
                "illumination": self._illumination_error(seen, truth, floor),
                "shadow": _SHADOW_SCALE * self._matte_error(seen, truth, floor),
                "flux": _FLUX_SCALE * self._flux_error(seen_dome, true_dome),
            }

    def images(self, skies: torch.Tensor) -> dict[str, torch.Tensor]:
        """What the loss sees: each scene's picture, (B, 3, 128, 128)."""
        with torch.autocast(skies.device.type, enabled=False):
            fluxes = self._cell_fluxes(self._domes(skies))
            return {
                scene: self._lit(fluxes, scene, "picture").unflatten(-1, traced.layout.scored.shape)
                for scene, traced in self._maps.items()
            }

    def _illumination_error(
        self, seen: torch.Tensor, truth: torch.Tensor, floor: torch.Tensor
    ) -> torch.Tensor:
        """The mean square error in EV over the sphere's pixels, (B,)."""
        # asinh is a logarithm that is defined for a network's black and negative outputs too.
        seen, truth = (torch.asinh(self._lit(f / floor, "sphere", "object")) for f in (seen, truth))
        return (seen - truth).square().mean((1, 2)) / math.log(2) ** 2

    def _matte_error(
        self, seen: torch.Tensor, truth: torch.Tensor, floor: torch.Tensor
    ) -> torch.Tensor:
        """The mean square error of the ground's matte, over both scenes, (B,)."""
        seen, truth = (f / torch.hypot(self._open_ground(f), floor) for f in (seen, truth))
        squares = [self._lit(seen - truth, scene, "ground").square().sum(2) for scene in _SCENES]
        return torch.stack(squares).mean((0, 2))

    def _flux_error(self, seen: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        """log(1 + D), (B,). D is the Kullback-Leibler divergence of the texels' fluxes.

        For a network that outputs logarithms, its pull on a texel is the flux that the texel lacks.
        A lost sun is thus asked for in its own place and colour. The scenes' terms pull in step
        with the flux that a texel already has, so alone they raise clouds and stray texels.
        """
        grids = [grid_of("skylatlong", *domes.shape[2:]) for domes in (seen, truth)]
        common = grid_of("skylatlong", *map(min, seen.shape[2:], truth.shape[2:]))
        seen = resampled(seen, grids[0], common, self._constants)
        truth = resampled(truth, grids[1], common, self._constants).clamp(min=0)
        (row_shares,) = self._constants.get(
            common, seen, lambda: [common.solid_angles[:, 0] / (2 * np.pi)]
        )

        def mean(radiance: torch.Tensor) -> torch.Tensor:
            return radiance.sum(3).mean(1) @ row_shares

        level = mean(truth)
        floor = (_DARK_SHARE * level + _BLACK).view(-1, 1, 1, 1)
        wanted = truth + floor
        surprise = mean(wanted * torch.log(wanted / (seen.clamp(min=0) + floor)))
        # By its size, so that a negative texel is a fault and no saving.
        divergence = surprise + mean(seen.abs()) - level
        return torch.log1p(divergence / (level + floor.flatten()))

    def _domes(self, skies: torch.Tensor) -> torch.Tensor:
        """Skylatlong radiance in float32 or better, (B, 3, rows, columns)."""
        grid = grid_of_batch(skies, self.projection, _NAME)
        skies = skies.to(torch.promote_types(skies.dtype, torch.float32))
        return resampled(skies, grid, dome_grid(grid), self._constants)

    def _cell_fluxes(self, domes: torch.Tensor) -> torch.Tensor:
        """Flux of each sky cell, (B, 3, cells)."""
        size = tuple(domes.shape[2:])
        down, across = self._constants.get(size, domes, lambda: cell_weights(*size))
        rows = torch.bmm(down.expand(3 * len(domes), -1, -1), domes.flatten(0, 1))
        return (rows @ across).view(len(domes), 3, -1)

    def _open_ground(self, fluxes: torch.Tensor) -> torch.Tensor:
        """Radiance of white, level ground in the open, (B, 3, 1)."""
        cosines = self._maps["sphere"].ground_cosines
        return fluxes @ self._constants.get("ground", fluxes, lambda: [cosines[:, None] / np.pi])[0]

    def _lit(self, fluxes: torch.Tensor, scene: str, part: _Part) -> torch.Tensor:
        """A part of a scene under the cells' fluxes, (B, 3, values)."""

        def matrices() -> tuple[FloatArray, FloatArray, FloatArray]:
            traced = self._maps[scene]
            if part != "picture":
                traced = traced.of_object() if part == "object" else traced.of_ground()
            return traced.basis, traced.coefficients, traced.tint

        basis, coefficients, tint = self._constants.get((scene, part), fluxes, matrices)
        amounts = fluxes.transpose(0, 1) @ coefficients.transpose(1, 2)
        return (amounts @ basis).transpose(0, 1) * tint
