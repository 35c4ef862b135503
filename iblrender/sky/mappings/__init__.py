"""The geometry behind each family of projections."""
