"""Score many skies: pairing, the store, execution and the summary."""
