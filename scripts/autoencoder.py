"""A small autoencoder of fisheye skies, and its training on a CPU."""

import numpy as np
import torch
from torch import nn

from iblrender import resample
from iblrender.sky.degrade import change_sun, rotate
from iblrender.sky.grid import grid_of
from iblrender.sky.sun import brightest_cap
from iblrender.torch import LightingLoss

PROJECTION, SIZE = "skyangular", 64
STEPS, BATCH, LEARNING_RATE = 2000, 8, 3e-3
WEIGHT = 0.05  # of LightingLoss beside log-L1
TRAINING_TURNS = 61  # a prime, so that a sun falls differently on the texels each time
SUN_GAINS_EV = -4, 1  # without these, a network learns the strengths of a few suns by heart
FOLDS = 3
DARK_SHARE = 1e-3  # of a sky's mean: keeps the logarithm of a black texel finite
IN_DISC = torch.tensor(grid_of(PROJECTION, SIZE).scored.copy())


class Autoencoder(nn.Module):
    """Linear radiance in and out, through a code of 8×8×8 numbers. It works in logarithms."""

    def __init__(self):
        super().__init__()

        def halve(before, after):
            return nn.Conv2d(before, after, 4, stride=2, padding=1), nn.SiLU()

        def double(before, after):
            return nn.ConvTranspose2d(before, after, 4, stride=2, padding=1), nn.SiLU()

        self.layers = nn.Sequential(
            *halve(3, 16),
            *halve(16, 32),
            *halve(32, 32),
            nn.Conv2d(32, 8, 1),
            nn.Conv2d(8, 32, 3, padding=1),
            nn.SiLU(),
            *double(32, 32),
            *double(32, 16),
            nn.Conv2d(16, 12, 3, padding=1),
            nn.PixelShuffle(2),
        ).to(memory_format=torch.channels_last)

    def forward(self, skies):
        logs = log_radiance(skies)
        level = disc_mean(logs)  # goes round the layers, so that files of any unit will do
        return (self.layers((logs - level) * IN_DISC) + level).exp() * IN_DISC


def disc_mean(images):
    """Of each image, (B, 1, 1, 1)."""
    return (images * IN_DISC).sum((1, 2, 3), keepdim=True) / (3 * IN_DISC.sum())


def log_radiance(skies):
    return torch.maximum(skies, DARK_SHARE * disc_mean(skies)).log()


def log_l1(prediction, target):
    return disc_mean(((prediction + ~IN_DISC).log() - log_radiance(target)).abs()).mean()


def fisheyes(skies, turns=1):
    """Each sky at evenly spaced bearings, (skies × turns, 3, SIZE, SIZE)."""
    images = []
    for sky in skies:
        dome = resample(sky, "skylatlong", 2 * SIZE, 8 * SIZE)
        turned = (rotate(dome, 360 * turn / turns) for turn in range(turns))
        images += [resample(each, PROJECTION, SIZE).radiance for each in turned]
    return torch.tensor(np.stack(images)).permute(0, 3, 1, 2)


def training_set(skies):
    """Fisheyes of the skies without their suns, and of the suns alone."""
    sunless = [change_sun(sky, gain=0) if brightest_cap(sky).is_sun else sky for sky in skies]
    domes = fisheyes(sunless, TRAINING_TURNS)
    return domes, fisheyes(skies, TRAINING_TURNS) - domes


def draw_batch(domes, suns):
    chosen = torch.randint(len(domes), (BATCH,))
    gains = 2 ** torch.empty(BATCH, 1, 1, 1).uniform_(*SUN_GAINS_EV)
    skies = domes[chosen] + gains * suns[chosen]
    return skies.flip(-1) if torch.rand(()) < 0.5 else skies


def split(skies, fold):
    """Skies by name, to train on and to hold out. Each set has strong suns, weak ones and none."""
    by_sun = sorted(skies, key=lambda name: -brightest_cap(skies[name]).share)
    held_out = by_sun[FOLDS - 1 - fold :: FOLDS]
    training = {name: sky for name, sky in skies.items() if name not in held_out}
    return training, {name: skies[name] for name in held_out}


def train(examples, weight, seed, lighting=None, steps=STEPS):
    """With log-L1, plus `weight` times the lighting loss."""
    torch.manual_seed(seed)
    network, lighting = Autoencoder(), lighting or LightingLoss(PROJECTION)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATE, steps, pct_start=0.1)
    for _ in range(steps):
        target = draw_batch(*examples)
        prediction = network(target)
        loss = log_l1(prediction, target)
        if weight:
            loss = loss + weight * lighting(prediction, target)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    return network.requires_grad_(False)
