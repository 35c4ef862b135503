"""Why two skies light a scene differently, in plain words with the evidence."""

from iblrender.rendered import ShadowReading
from iblrender.scoring.diagnosis.finding import Finding
from iblrender.scoring.diagnosis.sun import clipping, coarse_grid, moved_sun, sun_faults
from iblrender.scoring.diagnosis.whole_sky import dead_channels, whole_sky_faults
from iblrender.sky import Sky
from iblrender.sky.sun import Cap

__all__ = ["Finding", "find_faults"]


def find_faults(
    skies: tuple[Sky, Sky],
    on_one_grid: tuple[Sky, Sky],
    shadows: tuple[ShadowReading, ShadowReading],
    caps: tuple[Cap, Cap],
) -> list[Finding]:
    """Each pair is the reference's, then the candidate's.

    What went wrong with the whole map is found first, and explains its part of the sun's error.
    """
    if dead := dead_channels(*skies):
        return dead
    findings, undone = whole_sky_faults(*skies)
    kinds = {finding.kind for finding in findings}
    if "gamma" not in kinds:
        aligned = not kinds & {"turned", "mirrored"}
        clipped = clipping(skies[1], on_one_grid, undone.gain, aligned and undone.same_sky)
        moved = moved_sun(skies, caps, undone) if aligned else []
        findings += clipped or moved or sun_faults(skies, shadows, caps, undone, aligned)
    return findings + coarse_grid(*skies)
