"""Cubes as engines write them, Radiance's views, and guesses that the content rules out."""

import numpy as np
import OpenEXR
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cloudy, degrees_between, direction, real_skies, texels

from iblrender import InputError, Sky, read_sky
from iblrender.images import write_image
from iblrender.sky import degrade
from iblrender.sky.reading import read_one_of_many
from iblrender.sky.resample import resample
from iblrender.sky.sun import brightest_cap

SIZE = 32
pytestmark = pytest.mark.usefixtures("here")


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def opengl_directions():
    """Of each texel of each face, by the table in OpenGL's specification; its +Z is our −Z."""
    t, s = 2 * (np.mgrid[:SIZE, :SIZE] + 0.5) / SIZE - 1
    one = np.ones_like(s)
    faces = [(one, -t, -s), (-one, -t, s), (s, one, t), (s, -one, -t), (s, -t, one), (-s, -t, -one)]
    return unit(np.moveaxis(faces, 1, -1) * [1, 1, -1])


def openexr_directions():
    """As ImfEnvmap.h lays them out, with samples on the edges; its +Z and −X are our −Z and +X."""
    t, s = 2 * np.mgrid[:SIZE, :SIZE] / (SIZE - 1) - 1
    one = np.ones_like(s)
    faces = [(one, -t, s), (-one, -t, -s), (s, one, -t), (s, -one, t), (-s, -t, one), (s, -t, -one)]
    return unit(np.moveaxis(faces, 1, -1) * [-1, 1, -1])


def horizontal_cross(faces, background=0.0):
    right, left, up, down, front, back = faces
    empty = np.full_like(up, background)
    rows = [empty, up, empty, empty], [left, front, right, back], [empty, down, empty, empty]
    return np.vstack([np.hstack(row) for row in rows])


LAYOUTS = {
    "horizontal cross": horizontal_cross,
    "row": np.hstack,
    "column": np.vstack,
    "array": np.asarray,
}


def light(directions):
    """Each channel grows along one axis, so that any misplaced face shows."""
    return np.exp(2 * directions).astype(np.float32)


def assert_is_that_light(sky, tolerance=0.02):
    expected = Sky(light(texels(64)[0]))
    seen, expected = (resample(each, "latlong", 8).radiance for each in (sky, expected))
    np.testing.assert_allclose(seen, expected, rtol=tolerance)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_face_lands_in_its_place(layout):
    image = LAYOUTS[layout](light(opengl_directions()))
    np.save("a.npy", image)
    for sky in Sky(image), Sky(image, "cube"), read_sky("a.npy"):
        assert sky.projection == "cube"
        assert_is_that_light(sky)
    np.save("a.npy", np.flip(image, -3))
    assert_is_that_light(read_sky("a.npy", flip=True))


@pytest.mark.parametrize("layout", LAYOUTS)
@given(towards=st.tuples(st.floats(-1, 1), st.floats(1e-3, 1), st.floats(-1, 1)))
def test_a_sun_anywhere_keeps_its_flux_and_direction(layout, towards):
    directions = opengl_directions()
    texel = np.unravel_index((directions @ towards).argmax(), directions.shape[:3])
    faces = np.zeros(directions.shape, np.float32)
    faces[texel] = 1e5
    sky = resample(Sky(LAYOUTS[layout](faces), "cube"), "latlong", 64)
    solid_angle = (2 / SIZE) ** 2 * np.abs(directions[texel]).max() ** 3
    assert sky.illumination == pytest.approx(1e5 * solid_angle, rel=2e-3)
    assert degrees_between(brightest_cap(sky).direction, directions[texel]) < 2


def envmap_cube(faces):
    OpenEXR.File({"envmap": OpenEXR.ENVMAP_CUBE}, {"RGB": np.vstack(faces, dtype="f")}).write(
        "a.exr"
    )
    return read_sky("a.exr")


def test_an_openexr_cube():
    directions = openexr_directions()
    assert_is_that_light(envmap_cube(light(directions)))
    for towards in direction(35, 60), direction(35.3, 45), direction(80, 200):
        # A soft sun: the integral of exp(k (cos − 1)) is 2π / k.
        sky = envmap_cube(np.exp(150 * (directions @ towards - 1))[..., None] * np.ones(3, "f"))
        assert sky.illumination == pytest.approx(2 * np.pi / 150, rel=0.01)
        assert degrees_between(brightest_cap(sky).direction, towards) < 1.5


@pytest.mark.parametrize("background", [0, 1, np.nan])
def test_a_cross_may_have_any_flat_background(background):
    assert_is_that_light(Sky(horizontal_cross(light(opengl_directions()), background)))


def fisheyes(centres):
    down, across = (np.mgrid[:64, :128] + 0.5) / 64
    inside = np.min([np.hypot(across - centre, down - 0.5) for centre in centres], axis=0) < 0.5
    return cloudy(rows=64).radiance * inside[..., None]


FACES = light(opengl_directions())


@pytest.mark.parametrize(
    ("image", "projection", "cause"),
    [
        (fisheyes([0.5, 1.5]), "latlong", "two fisheyes"),
        (fisheyes([1]), "latlong", "one fisheye"),
        (cloudy(rows=64).radiance[:, :48], "cube", "not empty"),
        (cloudy(rows=48).radiance[:, :64], "cube", "not empty"),
        (np.hstack(FACES[[4, 0, 5, 1, 2, 3]]), "cube", "do not join"),
        (FACES[[0, 1, 2, 3, 5, 4]], "cube", "do not join"),
        (cloudy(rows=48).radiance[:, :72], "latlong", "If its width spans 360°"),
    ],
)
def test_content_rules_out_a_guess_until_the_projection_is_named(here, image, projection, cause):
    np.save("a.npy", image)
    with pytest.raises(InputError, match=cause):
        read_sky("a.npy")
    assert read_sky("a.npy", projection).projection == projection
    assert (
        read_one_of_many(here / "a.npy", None, projection, 0, False, False).projection == projection
    )


def test_an_array_of_no_projections_shape_is_still_a_latlong():
    assert Sky(cloudy(rows=48).radiance[:, :64]).projection == "latlong"
    with pytest.raises(InputError, match="is a cube, not one latlong"):
        Sky(FACES, "latlong")


def test_no_real_sky_is_ruled_out(data):
    for _, sky in real_skies(data):
        small = resample(sky, "latlong", 64)
        for degrees in range(0, 180, 15):
            assert Sky(degrade.rotate(small, degrees).radiance).projection == "latlong"
        faces = small.radiance.reshape(-1, 3)[small.grid.index_at(opengl_directions())]
        assert Sky(faces).projection == "cube"


def test_lit_corners_get_a_note():
    (note,) = Sky(cloudy(rows=64).radiance[:, ::2], "skyangular").notes
    assert "corners are lit" in note
    disc = resample(cloudy(rows=32), "skyangular", 32).radiance
    for background in 0, 1, np.nan:
        assert Sky(np.where(disc > 0, disc, background), "skyangular").notes == ()


def viewed(here, view, image):
    write_image("a.hdr", image)
    contents = (here / "a.hdr").read_bytes()
    (here / "a.hdr").write_bytes(contents.replace(b"FORMAT", f"VIEW= {view}\nFORMAT".encode(), 1))


@pytest.mark.parametrize("up", [(0, 1, 0), (1, 0, 0), (-1, -1, 0)])
@pytest.mark.parametrize(
    ("lens", "zenith_angle"), [("a", lambda r: np.pi / 2 * r), ("s", lambda r: 2 * np.arctan(r))]
)
def test_an_upward_radiance_fisheye(here, lens, zenith_angle, up):
    # Radiance's right is the view's direction × its up. Its +X, +Y and +Z are our −X, +Z and +Y.
    top, right = unit(np.array(up, float)), unit(np.cross([0, 0, 1], up))
    down, across = 2 * (np.mgrid[:48, :48] + 0.5) / 48 - 1
    angle = zenith_angle(np.hypot(across, down))[..., None]
    level = unit(across[..., None] * right - down[..., None] * top)
    x, y, z = np.moveaxis(np.sin(angle) * level + np.cos(angle) * [0, 0, 1], -1, 0)
    view = f"-vtv -vh 45\nVIEW= -vt{lens} -vd 0 0 2 -vu {up[0]} {up[1]} 0 -vh 180 -vv 180"
    viewed(here, view, light(np.stack([-x, z, y], axis=-1)))
    seen, expected = (
        resample(sky, "skylatlong", 4).radiance
        for sky in (read_sky("a.hdr"), Sky(light(texels(64)[0])))
    )
    np.testing.assert_allclose(seen, expected, atol=0.02 * expected.max())


@pytest.mark.parametrize(
    ("view", "named_is_read"),
    [
        ("-vth -vh 180 -vv 180 -vd 0 0 1 -vu 0 1 0", False),
        ("-vta -vh 200 -vv 200 -vd 0 0 1 -vu 0 1 0", False),
        ("-vta -vh 180 -vv 180 -vd 0 1 0 -vu 0 0 1", True),
        ("-vtv -vh 60 -vv 60", True),
    ],
)
def test_other_views_are_refused_by_their_line(here, view, named_is_read):
    viewed(here, view, np.ones((16, 16, 3)))
    for projection in [None] + ["skyangular"] * (not named_is_read):
        with pytest.raises(InputError, match=f"VIEW= {view}"):
            read_sky("a.hdr", projection)
    if named_is_read:
        assert read_sky("a.hdr", "skyangular").illumination == pytest.approx(2 * np.pi, rel=1e-3)


@pytest.mark.parametrize("projection", ["latlong", "skylatlong", "skyangular", "sphere", "cube"])
def test_flipping_on_reading_undoes_a_flip(projection):
    sky = resample(cloudy(rows=32), projection, 32)
    for upside_down in degrade.flip(sky).radiance, sky.radiance[::-1]:
        write_image("a.pfm", upside_down)
        assert np.array_equal(read_sky("a.pfm", projection, flip=True).radiance, sky.radiance)


def test_a_flip_comes_before_a_black_sky_is_refused():
    write_image("a.pfm", resample(Sky(cloudy().dome), "latlong", 16).radiance[::-1])
    with pytest.raises(InputError, match=r"all black.*upside down"):
        read_sky("a.pfm")
    assert read_sky("a.pfm", flip=True).illumination == pytest.approx(cloudy().illumination)
