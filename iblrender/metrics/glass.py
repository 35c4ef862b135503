"""How much light comes through the glass ball, and whether it focuses."""

from iblrender.metrics.metric import Metric, ev_between
from iblrender.metrics.sphere import LIGHT_SIDES, picture_metric
from iblrender.rendered import GlassReading, Render


def _glass(render: Render) -> GlassReading:
    assert render.glass is not None
    return render.glass


def _transmission_ev(reference: Render, candidate: Render) -> float:
    a, b = _glass(reference), _glass(candidate)
    return ev_between(a.transmitted_flux, b.transmitted_flux, "light through the glass")


def _caustic_ev(reference: Render, candidate: Render) -> float:
    return ev_between(_glass(reference).focus_gain, _glass(candidate).focus_gain, "focus")


GLASS_METRICS = (
    Metric(
        "glass.transmission_ev",
        _transmission_ev,
        takes="probes",
        title="Light through it",
        unit="EV",
        formula="log2(c / r) of the flux refracted onto an unbounded ground",
        tolerance=0.02,
        sides=LIGHT_SIDES,
    ),
    Metric(
        "glass.caustic_ev",
        _caustic_ev,
        takes="probes",
        title="Focus of the caustic",
        unit="EV",
        formula="log2(c / r) of the light on a small disc at the ball's focus, "
        "over that with no ball",
        tolerance=0.05,
        sides=("weaker", "stronger"),
        caption="focus {} EV",
    ),
    picture_metric("glass"),
)
