"""A sky prepared as a light source, and the readings that need no renderer."""

from iblrender.lighting.light import Light

__all__ = ["Light"]
