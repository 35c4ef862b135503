"""What `relight` works out once for a scene, whatever the sky."""
