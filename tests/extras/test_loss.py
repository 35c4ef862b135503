import numpy as np
import pytest
from scipy.special import kl_div
from support import cloudy, overcast, real_skies, texels

from iblrender import InputError, Sky, compare, render
from iblrender.rendered import image_error
from iblrender.sky.degrade import change_sun, clip
from iblrender.sky.projections import PROJECTIONS
from iblrender.sky.resample import resample

torch = pytest.importorskip("torch", reason="needs the torch extra")
from iblrender.torch import LightingLoss  # noqa: E402


@pytest.fixture(scope="module")
def loss(jit):
    return LightingLoss()


def batch(*skies):
    return torch.tensor(np.stack([sky.radiance for sky in skies])).permute(0, 3, 1, 2)


def test_equal_skies_cost_nothing(loss):
    skies = batch(cloudy(0), cloudy(1))
    assert loss(skies, skies.clone()) == 0
    assert loss(skies.flip(0), skies) > 0
    assert not loss.state_dict()


def test_exposure_costs_its_square_in_ev_and_no_shadow(loss):
    terms = loss.terms(4 * batch(cloudy()), batch(cloudy()))
    assert terms["illumination"].item() == pytest.approx(4, rel=0.01)
    assert terms["shadow"].item() < 0.01


@pytest.mark.parametrize(
    ("projection", "shape"), [("latlong", (4, 8)), ("latlong", (101, 200)), ("skyangular", (4, 4))]
)
def test_gradcheck(jit, projection, shape):
    generator = torch.Generator().manual_seed(0)
    skies = [
        torch.rand(1, 3, *shape, dtype=torch.float64, generator=generator).requires_grad_()
        for _ in range(2)
    ]
    loss = LightingLoss(projection)
    assert torch.autograd.gradcheck(loss, skies, fast_mode=True)
    assert torch.autograd.gradgradcheck(loss, skies, fast_mode=True)


def test_the_shadow_term_is_the_error_of_the_mattes(loss):
    skies = cloudy(0, flux=0), cloudy(1, flux=0)
    squares = []
    for scene in "sphere", "shadow":
        a, b = (render(sky, scene) for sky in skies)
        squares.append(np.nanmean(((a.matte - b.matte) ** 2)[a.layout.scored]))
    assert loss.terms(*map(batch, skies))["shadow"].item() == pytest.approx(
        200 * np.mean(squares), rel=0.1
    )


def test_its_images_are_those_of_render(loss, data):
    for row, sky in real_skies(data):
        for scene, image in loss.images(batch(sky)).items():
            seen, rendered = image[0].permute(1, 2, 0).numpy(), render(sky, scene).image
            assert seen.mean() == pytest.approx(rendered.mean(), rel=0.02), row["file"]
            bound = 0.005 if row["kind"] == "overcast" else 0.1
            assert image_error(seen, rendered) < bound, row["file"]


@pytest.mark.parametrize("projection", PROJECTIONS)
def test_every_projection_gives_the_same_picture_and_ignores_what_is_not_sky(loss, projection):
    sky = cloudy(flux=0)
    converted = resample(sky, projection, 68)
    tensor = batch(converted)
    tensor[:, :, torch.tensor(~converted.grid.scored)] = torch.nan
    own = LightingLoss(projection)
    pictures = own.images(tensor.requires_grad_())["sphere"]
    assert image_error(pictures.detach().numpy(), loss.images(batch(sky))["sphere"].numpy()) < 0.005
    own(tensor, 2 * tensor.detach()).backward()
    assert tensor.grad.isfinite().all()


@pytest.mark.parametrize("level", [-1.0, 0.0, 1e-5, 1e6])
@pytest.mark.parametrize("target", [0.0, 1.0, 1e6])
@pytest.mark.parametrize("half", [None, torch.bfloat16, torch.float16])
def test_gradients_stay_finite(loss, level, target, half):
    level = min(level, 6e4) if half == torch.float16 else level
    prediction = torch.full((1, 3, 16, 32), level, dtype=half, requires_grad=True)
    with torch.autocast("cpu", half or torch.bfloat16, enabled=half is not None):
        value = loss(prediction, target * batch(overcast(16)))
    value.backward()
    assert value.dtype == torch.float32
    assert value.isfinite()
    assert prediction.grad.isfinite().all()


def test_the_gradient_asks_for_the_lost_sun(loss):
    sky = cloudy()
    clipped = batch(clip(sky, 4)).requires_grad_()
    loss(clipped, batch(sky)).backward()
    pull = -clipped.grad[0, 1]
    assert pull.flatten()[sky.radiance[..., 1].argmax()] > 0.7 * pull.max()


def test_the_flux_term_pulls_a_logarithm_at_the_lost_sun_alone_and_in_its_colour(loss):
    sky = cloudy(rows=64)
    target, logs = batch(sky), batch(clip(sky, 4)).log().requires_grad_()
    at_sun = (target > 100).all(1)[0]
    terms, shares = loss.terms(logs.exp(), target), {}
    for name in "illumination", "flux":
        pull = -torch.autograd.grad(terms[name].sum(), logs, retain_graph=True)[0][0]
        shares[name] = pull[:, at_sun].sum(1) / pull.abs().sum()
    assert shares["illumination"].sum() < 0.05
    assert shares["flux"].tolist() == pytest.approx(np.array([1.1, 1.0, 0.7]) / 2.8, abs=0.01)


def test_the_flux_term_is_scipys_divergence(loss):
    skies = cloudy(0, 32), cloudy(1, 32, azimuth_deg=90)
    shares = texels(32)[1][:16, :, None] / (3 * 2 * np.pi)
    seen, truth = (sky.radiance[:16] for sky in skies)
    floor = 0.01 * np.sum(shares * truth)
    divergence = np.sum(shares * kl_div(truth + floor, seen + floor)) / (101 * floor)
    assert loss.terms(*map(batch, skies))["flux"] == pytest.approx(10 * np.log1p(divergence), 1e-4)


def test_the_flux_term_sees_a_sun_smeared_within_a_cell(loss):
    sky = cloudy()
    smeared = batch(*(change_sun(sky, diameter_deg=size) for size in (3, 5, 7)))
    terms = loss.terms(smeared, batch(sky, sky, sky))
    assert (terms["flux"].diff() > 0.5).all()
    assert (terms["illumination"] + terms["shadow"] < terms["flux"] / 100).all()


@pytest.mark.parametrize("shape", [(16, 32), (33, 50), (255, 500)])
def test_a_prediction_may_have_another_size_than_its_target(loss, shape):
    sky = cloudy(flux=0)
    other = batch(resample(sky, "latlong", *shape))
    assert loss(other, batch(sky)) < 0.01 * loss(other.flip(-1), batch(sky))


@pytest.mark.parametrize(("projection", "height"), [("latlong", 128), ("skyangular", 32)])
def test_a_loss_that_first_ran_in_inference_mode_still_trains(jit, projection, height):
    target = batch(resample(cloudy(), projection, height))
    validated, fresh = LightingLoss(projection), LightingLoss(projection)
    with torch.inference_mode():
        validated(2 * target, target)
    prediction = (2 * target).requires_grad_()
    gradients = [
        torch.autograd.grad(own(prediction, target), prediction) for own in (validated, fresh)
    ]
    assert gradients[0][0].any()
    torch.testing.assert_close(*gradients)


def test_descent_recovers_a_clipped_real_sun(loss, data):
    skies = [sky for _, sky in real_skies(data, "sunny")]
    skies = [resample(sky, "latlong", 128) for sky in skies]
    target = batch(*skies)
    logs = batch(*(clip(sky, 16) for sky in skies)).clamp(min=1e-6).log().requires_grad_()
    optimiser = torch.optim.Adam([logs], lr=0.1)
    for _ in range(600):
        optimiser.zero_grad()
        loss(logs.exp(), target).backward()
        optimiser.step()
    for sky, result in zip(skies, logs.exp(), strict=True):
        scores = compare(sky, Sky.from_tensor(result), scenes=["sphere", "shadow"])
        assert abs(scores["sphere.illumination_ev"]) < 0.05
        assert abs(scores["shadow.depth_ev"]) < 0.25


def test_wrong_shapes_are_refused(loss):
    with pytest.raises(InputError, match=r"\(B, 3, H, W\)"):
        loss(torch.ones(1, 8, 16, 3), torch.ones(1, 8, 16, 3))
    with pytest.raises(InputError, match="1 predictions for 2"):
        loss(torch.ones(1, 3, 8, 16), torch.ones(2, 3, 8, 16))
