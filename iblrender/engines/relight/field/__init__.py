"""`relight` for large pictures and glossy materials.

The smooth and the bounced light are traced once, at surfels: small pieces of the surfaces. Each
sky's picture interpolates those, and traces the peaks' shadows, highlights and caustics at full
size.
"""
