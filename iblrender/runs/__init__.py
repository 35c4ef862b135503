"""Scoring with files: pairing, the store and the workers."""
