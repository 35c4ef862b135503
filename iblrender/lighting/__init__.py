"""A sky prepared as a light source, and the readings that need no renderer."""
