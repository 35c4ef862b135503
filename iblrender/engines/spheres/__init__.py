"""The scenes of the two published sphere protocols, as Blender 3 renders them.

Mitsuba has neither their materials nor their pixel filter, and tracing a picture for each map costs
hundreds of times more than these scenes need. Their shapes are analytic, so all is done in NumPy.

Everything here is in Blender's frame: +Z is up and +X is the middle of a latlong map.
"""
