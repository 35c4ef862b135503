"""The sizes, as (height, width), that the published protocols fix."""

BALL_MAP = (128, 256)
"""The latlong map that lights the three balls."""
BALL_FRAME = (540, 960)
BALL_PICTURE = (288, 288)
"""The middle of a ball's frame, which is all that is rendered. The rest is black."""
ARRAY_FRAME = (256, 256)
