import weakref
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from scipy import ndimage

from aupt.errors import UsageError
from aupt.face import FaceTracker, Track, TrackingSettings, face_box, frontalise, head_pose
from aupt.video import Frame


def follow(tracker, images, faces=1):
    frames = (Frame(i / 25, image) for i, image in enumerate(images))
    return [Track.concatenate(parts) for parts in zip(*tracker.track(frames, faces), strict=True)]


def resized(image, side):
    pixels = torch.tensor(image).permute(2, 0, 1)[None]
    return F.interpolate(pixels, side, mode="bilinear", antialias=True)[0].permute(1, 2, 0).numpy()


def scene(*placed, width=720, height=300):
    """Portraits on a wall, each with the x of its left edge."""
    canvas = np.full((height, width + 2000, 3), 120, np.uint8)
    for portrait, x in placed:
        canvas[: len(portrait), 1000 + x : 1000 + x + len(portrait)] = portrait
    return canvas[:, 1000:-1000].copy()


def seen(track):
    return np.flatnonzero(track.tracked).tolist()


def centres(track):
    return face_box(track.landmarks)[track.tracked, 0].numpy()


@pytest.fixture(scope="module")
def large(demo):
    return resized(demo[0], 260)


@pytest.fixture(scope="module")
def small(demo):
    return resized(demo[0], 200)


@pytest.mark.parametrize("length", [0, 1, 2, 16, 17, 33])
def test_every_frame_gets_one_row(tracker, demo, length):
    frames = [Frame(i / 25, image) for i, image in enumerate(demo[:length])]
    chunks = list(tracker.track(frames, faces=2))
    assert [t for first, _ in chunks for t in first.time_s] == [f.time_s for f in frames]
    for first, second in chunks:
        assert first.tracked.all()
        assert first.landmarks.shape == second.landmarks.shape == (len(first), 478, 3)
        assert first.faces.shape == second.faces.shape == (len(first), 200, 200)
        assert not any(rows.any() for rows in (second.tracked, second.landmarks, second.faces))


def test_a_tracker_remembers_nothing_and_keeps_full_precision(tracker, demo, small, request):
    (first,) = follow(tracker, demo[:20])
    follow(tracker, [scene((small, 400))] * 7)
    matmul = torch.backends.mkldnn.matmul
    request.addfinalizer(partial(setattr, matmul, "fp32_precision", matmul.fp32_precision))
    matmul.fp32_precision = "bf16"
    with torch.autocast("cpu"):
        (second,) = follow(tracker, demo[:20])
    assert matmul.fp32_precision == "bf16"
    assert torch.equal(first.landmarks, second.landmarks)
    assert torch.equal(first.faces, second.faces)


def test_no_face(tracker):
    noise = np.random.default_rng(0).integers(0, 256, (90, 120, 3), np.uint8)
    (track,) = follow(tracker, [noise] * 9 + [noise * 0] * 9 + [noise[:1, :1]])
    assert len(track) == 19
    assert seen(track) == []


@pytest.mark.parametrize(
    "black", [[0], [7], [15], [16], [39], [15, 16, 17], range(7, 30), range(13)]
)
def test_only_the_black_frames_are_lost(tracker, large, black):
    (track,) = follow(tracker, [large * (i not in black) for i in range(40)])
    assert seen(track) == [i for i in range(40) if i not in black]


@pytest.mark.parametrize("frames", [range(3), range(14, 18)])
def test_a_face_that_lasts_a_few_frames_is_dropped(tracker, large, frames):
    (track,) = follow(tracker, [large * (i in frames) for i in range(24)])
    assert seen(track) == []


def test_a_change_in_one_frame_stays_in_that_frame(tracker, demo):
    (whole,) = follow(tracker, demo)
    shapes = frontalise(whole.landmarks)
    opening = shapes[:, 145, 1] - shapes[:, 159, 1]
    images = [demo[opening.argmin() if i == 20 else opening.argmax()] for i in range(36)]
    shapes = frontalise(follow(tracker, images)[0].landmarks)
    found = shapes[:, 145, 1] - shapes[:, 159, 1]
    assert found[20] < 0.5 * opening.max()
    assert np.delete(found.numpy(), 20) == pytest.approx(float(opening.max()), rel=0.1)


@pytest.mark.parametrize("speed", [2, 14])
def test_a_moving_face_is_followed_and_held_still(tracker, large, speed):
    (track,) = follow(tracker, [scene((large, speed * i)) for i in range(34)])
    assert track.tracked.all()
    assert np.ptp(centres(track) - speed * np.arange(34)) < 2
    inner = track.faces[:, 30:180, 50:150].float()
    assert (inner - inner.mean(0)).abs().mean((1, 2)).max() < 3


@pytest.mark.parametrize("registration", ["stable", "paper"])
def test_registration_undoes_roll_and_size(demo, large, registration):
    tracker = FaceTracker(TrackingSettings(registration))
    leaning = ndimage.rotate(demo[0], -25, order=1, mode="nearest")
    upright, turned = (follow(tracker, [image])[0] for image in (large, leaning))
    assert (head_pose(turned.landmarks) - head_pose(upright.landmarks))[0, 2] == pytest.approx(
        25, abs=2
    )
    assert (upright.faces.float() - turned.faces)[0, 30:180, 50:150].abs().mean() < 5
    (again,) = follow(tracker, [upright.faces[0, ..., None].expand(-1, -1, 3).numpy()])
    eyes = again.landmarks[0, [468, 473], :2]
    assert eyes.flatten().tolist() == pytest.approx([64, 60, 136, 60], abs=5)


def test_a_face_at_the_border(tracker, large):
    (track,) = follow(tracker, [scene((large, -90))] * 8)
    assert track.tracked.all()
    assert track.landmarks[..., 0].min() < 0


def test_a_small_face_in_a_large_frame(tracker, demo):
    (track,) = follow(tracker, [scene((resized(demo[0], 100), 1500), width=1920, height=1080)] * 8)
    assert centres(track) == pytest.approx([1550] * 8, abs=5)


def test_a_face_larger_than_the_frame(tracker, demo, large):
    x, y, size = face_box(follow(tracker, demo[:1])[0].landmarks)[0].int().tolist()
    half = int(0.45 * size)
    (track,) = follow(tracker, [demo[0][y - half : y + half, x - half : x + half]])
    assert track.tracked.all()


def test_a_new_frame_size_does_not_break_the_track(tracker, large):
    (track,) = follow(tracker, [large] * 20 + [resized(large, 520)] * 10)
    assert track.tracked.all()
    assert (track.landmarks[-1] / 2 - track.landmarks[0]).abs().mean() < 0.5


def test_a_jump_leaves_a_gap_of_one_frame(tracker, large):
    (track,) = follow(tracker, [scene((large, 0))] * 20 + [scene((large, 400))] * 20)
    assert seen(track) == [i for i in range(40) if i != 20]


def test_the_track_never_passes_to_a_bystander(tracker, large, small):
    """The bystander, a twin, enters late and then walks to the very place that was left."""
    images = [scene((large, 0))] * 10 + [scene((large, 0), (small, 440))] * 10
    images += [scene((small, max(440 - 7 * i, 30))) for i in range(90)]
    (track,) = follow(tracker, images)
    assert seen(track) == list(range(20))


def test_the_largest_face_is_followed_and_found_again(tracker, large, small):
    both, alone = scene((small, 0), (large, 400)), scene((small, 0))
    (track,) = follow(tracker, [both] * 10 + [alone] * 30 + [both] * 10)
    assert seen(track) == [*range(10), *range(40, 50)]
    assert centres(track).min() > 400


def test_numbers_go_left_to_right_and_stay_through_gaps(tracker, large, small):
    left, right = (small, 0), (large, 400)
    images = [scene(left, right)] * 10 + [scene(right)] * 20 + [scene()] * 20
    first, second = follow(tracker, images + [scene(left)] * 20 + [scene(left, right)] * 10, 2)
    assert seen(first) == [*range(10), *range(50, 80)]
    assert seen(second) == [*range(30), *range(70, 80)]
    assert centres(first).max() < 200 < centres(second).min()


def test_a_latecomer_gets_the_next_number(tracker, large, small):
    first, second = follow(
        tracker, [scene((large, 400))] * 21 + [scene((small, 0), (large, 400))] * 12, 2
    )
    assert first.tracked.all()
    assert seen(second) == list(range(21, 33))
    assert centres(second).max() < 200


@pytest.mark.parametrize(("cores", "limit"), [(1, 16), (2, 32)])
def test_few_large_frames_are_held_at_once(tracker, threads, cores, limit):
    threads(cores)
    references, most = [], 0

    def frames():
        nonlocal most
        for i in range(40):
            image = np.zeros((2160, 3840, 3), np.uint8)
            references.append(weakref.ref(image))
            most = max(most, sum(reference() is not None for reference in references))
            yield Frame(i / 25, image)

    assert sum(len(track) for (track,) in tracker.track(frames())) == 40
    assert most <= limit


@pytest.mark.parametrize(
    "wrong",
    [{"registration": "affine"}, {"smoothing": -1}, {"smoothing": 9}, {"min_confidence": 0}],
)
def test_wrong_settings_are_refused(wrong):
    with pytest.raises(UsageError, match=next(iter(wrong))):
        TrackingSettings(**wrong)


def test_no_faces_at_all_is_refused_at_once(tracker):
    with pytest.raises(UsageError, match="at least 1"):
        tracker.track([], faces=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_agrees_with_the_cpu(tracker, demo):
    (expected,), (found,) = follow(tracker, demo), follow(FaceTracker(device="cuda"), demo)
    assert found.faces.is_cuda
    assert (found.landmarks.cpu() - expected.landmarks).abs().max() < 0.05
