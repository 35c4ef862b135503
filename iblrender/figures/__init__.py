"""Figures for papers. Each function returns a matplotlib Figure at a journal's width."""

from iblrender.figures.clipping import clipping
from iblrender.figures.dynamic_range import dynamic_range
from iblrender.figures.gallery import gallery
from iblrender.figures.grid import grid
from iblrender.figures.series import series
from iblrender.figures.shadows import shadows
from iblrender.figures.style import save
from iblrender.figures.summary import summary

__all__ = ["clipping", "dynamic_range", "gallery", "grid", "save", "series", "shadows", "summary"]
