"""Regression checks: limits on scores, and comparison with a stored baseline."""
