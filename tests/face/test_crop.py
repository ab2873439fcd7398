import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from aupt.face.crop import crop_and_resize

IMAGE = np.random.default_rng(0).integers(0, 256, (60, 90, 3), np.uint8)


@pytest.mark.parametrize("centre", [0.1 - 0.05j, 0.75 + 0.5j, -9 - 9j])
def test_enlarging_is_bilinear_and_repeats_the_edge(centre):
    edge = (127 + 107j) / 256 * 37 / 60  # Steps of whole phases, so that no place is rounded.
    steps = (np.arange(37) + 0.5) / 37 - 0.5
    places = (centre + edge * (steps + 1j * steps[:, None])) * 60 + (44.5 + 29.5j)
    expected = [
        map_coordinates(channel / 255, [places.imag, places.real], order=1, mode="nearest")
        for channel in IMAGE.transpose(2, 0, 1)
    ]
    found = crop_and_resize([IMAGE], np.array([[centre, edge]]), 37)[0]
    np.testing.assert_allclose(found, np.stack(expected, axis=2), atol=2e-4)


@pytest.mark.parametrize("size", [20, 24, 8])
def test_shrinking_averages_the_area(size):
    fine = IMAGE[:, 15:75].repeat(size, 0).repeat(size, 1)
    expected = fine.reshape(size, 60, size, 60, 3).mean((1, 3)) / 255
    whole = np.array([[0j, 1]])
    np.testing.assert_allclose(crop_and_resize([IMAGE], whole, size)[0], expected, atol=1e-4)
    grey = crop_and_resize([IMAGE], whole, size, grey=True)[0, ..., 0]
    np.testing.assert_allclose(grey, expected @ (0.299, 0.587, 0.114), atol=1e-4)


@pytest.mark.parametrize("seed", range(40))
def test_any_roi_of_any_image_is_the_mean_of_its_boxes(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.choice([1, 2, 3, 5, 17, 60], 2)
    image = IMAGE[:height, :width]
    centre, edge = rng.normal(size=(2, 2)) @ (1, 1j) * rng.choice([0.2, 1, 3], 2)
    box = min(max(abs(edge) * height / 7, 1), height, width)
    steps = (np.arange(7) + 0.5) / 7 - 0.5
    places = (centre + edge * (steps + 1j * steps[:, None])) * height + complex(width, height) / 2

    def shares(middles, length):
        low, pixels = (middles - box / 2).clip(0, length - box)[..., None], np.arange(length)
        return (np.minimum(pixels + 1, low + box) - np.maximum(pixels, low)).clip(0) / box

    down, across = shares(places.imag, height), shares(places.real, width)
    expected = np.einsum("ijy,ijx,yxc->ijc", down, across, image / 255)
    np.testing.assert_allclose(
        crop_and_resize([image], np.array([[centre, edge]]), 7)[0], expected, atol=0.008
    )


def test_a_strided_image_is_read_as_it_appears():
    flipped, roi = IMAGE[::-1, ::2], np.array([[0j, 0.5]])
    np.testing.assert_array_equal(
        crop_and_resize([flipped], roi, 9), crop_and_resize([flipped.copy()], roi, 9)
    )


@pytest.mark.parametrize("image", [IMAGE[..., 0], IMAGE[..., :2], IMAGE / 255, IMAGE[:0]])
def test_what_is_not_an_rgb_image_is_refused(image):
    with pytest.raises(ValueError, match="uint8 RGB"):
        crop_and_resize([image], np.array([[0j, 1]]), 8)
