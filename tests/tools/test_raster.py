"""The rasteriser and the sensor against brute force in float64."""

import numpy as np
import pytest
from scipy.ndimage import correlate1d

from tools.render.camera import record
from tools.render.raster import rasterise, shade

SIZE = 24


def scene(seed):
    """Triangles that share corners, cut each other and reach beyond the picture."""
    rng = np.random.default_rng(seed)
    points = rng.uniform(-6, SIZE + 6, (20, 3)).astype(np.float32)
    triangles = np.unique([np.sort(rng.choice(20, 3, replace=False)) for _ in range(14)], axis=0)
    return points, triangles.astype(np.int32)


def barycentric(corners, x, y):
    return np.linalg.solve(np.vstack([corners[:, :2].T, np.ones(3)]), (x, y, 1))


def brute_force(points, triangles):
    nearest, depth = np.full((SIZE, SIZE), -1), np.full((SIZE, SIZE), -np.inf)
    for row, column in np.ndindex(SIZE, SIZE):
        for index, corners in enumerate(points[triangles].astype(float)):
            weights = barycentric(corners, column + 0.5, row + 0.5)
            if (weights >= 0).all() and weights @ corners[:, 2] > depth[row, column]:
                nearest[row, column], depth[row, column] = index, weights @ corners[:, 2]
    return nearest, depth


@pytest.mark.parametrize("seed", range(4))
def test_finds_the_nearest_triangle(seed):
    nearest, depth = rasterise(*scene(seed), SIZE, SIZE)
    expected_nearest, expected_depth = brute_force(*scene(seed))
    np.testing.assert_array_equal(nearest, expected_nearest)
    np.testing.assert_allclose(depth, expected_depth, atol=1e-3)


def test_a_wide_picture_is_the_top_of_a_square_one():
    square, wide = (rasterise(*scene(0), height, SIZE)[0] for height in (SIZE, 10))
    np.testing.assert_array_equal(wide, square[:10])


def test_an_edge_through_pixel_centres_leaves_no_crack():
    square = np.array([[0, 0, 0], [8, 0, 0], [8, 8, 0], [0, 8, 0]], np.float32)
    nearest, _ = rasterise(square, np.array([[0, 1, 2], [0, 2, 3]], np.int32), 8, 8)
    assert (nearest >= 0).all()


def test_one_sided_triangles_vanish_from_behind():
    points = np.array([[0, 0, 0], [0, 9, 0], [9, 0, 0]], np.float32)
    back_then_front = np.array([[0, 2, 1], [0, 1, 2]], np.int32)
    assert rasterise(points, back_then_front, 8, 8, 0)[0].max() == 0
    assert rasterise(points, back_then_front, 8, 8, 2)[0].max() == 1


def test_shading_is_the_mean_of_four_samples():
    """A texture that is linear in u and v makes colouring at the samples' centre exact."""
    rng = np.random.default_rng(0)
    points, triangles = scene(0)
    uv = rng.uniform(1, 15, (len(points), 2)).astype(np.float32)
    u, v = np.meshgrid(np.arange(16), np.arange(16))
    texture = np.dstack([10 * u, 10 * v, 5 * (u + v), np.full_like(u, 64)]).astype(np.uint8)
    light = np.tile(np.array([1, 0.5, 2, 7, 8, 9, 0.4], np.float32), (len(points), 1))
    background = rng.uniform(0, 255, (SIZE // 2, SIZE // 2, 3)).astype(np.float32)
    nearest, _ = rasterise(points, triangles, SIZE, SIZE)

    samples = background.repeat(2, 0).repeat(2, 1)
    for row, column in np.argwhere(nearest >= 0):
        corners = triangles[nearest[row, column]]
        u, v = barycentric(points[corners], column + 0.5, row + 0.5) @ uv[corners] - 0.5
        lit = np.array([10 * u, 10 * v, 5 * (u + v)]) * (1, 0.5, 2) + (7, 8, 9)
        samples[row, column] = lit * (1 + 0.4 * (64 / 128 - 1))
    np.testing.assert_allclose(
        shade(nearest, points, triangles, uv, light, texture, background),
        samples.reshape(SIZE // 2, 2, SIZE // 2, 2, 3).mean((1, 3)),
        atol=0.02,
    )


def test_the_sensor_blurs_like_scipy():
    rng = np.random.default_rng(0)
    image = rng.uniform(-100, 400, (9, 13, 3)).astype(np.float32)
    grain = rng.normal(0, 5, (9, 13)).astype(np.float32)
    taps = np.array([0.05, 0.2, 0.5, 0.15, 0.1], np.float32)
    blurred = correlate1d(correlate1d(image, taps, 0, mode="nearest"), taps, 1, mode="nearest")
    expected = (blurred + grain[..., None]).clip(0, 255)
    np.testing.assert_allclose(record(image, taps, grain), expected, atol=0.501)
