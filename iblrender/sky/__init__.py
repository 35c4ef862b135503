"""Skies: the type, its projections, reading, resampling and the sun."""

from iblrender.sky.model import BlackSkyError, Sky
from iblrender.sky.reading import read_sky

__all__ = ["BlackSkyError", "Sky", "read_sky"]
