"""The `path` engine: the sky as an `envmap` emitter, path-traced. It takes any scene."""
