"""The `relight` engine. Light adds linearly and a scene never changes, so it is traced once."""
