"""Why two skies light a scene differently, in plain words with the evidence."""

from iblrender.metrics.comparison import Comparison
from iblrender.scoring.diagnosis.finding import Finding
from iblrender.scoring.diagnosis.sun import clipping, coarse_grid, moved_sun, sun_faults
from iblrender.scoring.diagnosis.whole_sky import dead_channels, whole_sky_faults

__all__ = ["Finding", "diagnose"]


def diagnose(pair: Comparison) -> list[Finding]:
    """Faults of the whole map are found first, and explain their part of the sun's error."""
    skies = pair.reference.sky, pair.candidate.sky
    if dead := dead_channels(*skies):
        return dead
    findings, fit = whole_sky_faults(*skies)
    if fit.linear:
        moved = moved_sun(pair, fit) if fit.aligned else []
        findings += clipping(pair, fit) or moved or sun_faults(pair, fit)
    return findings + coarse_grid(*skies)
