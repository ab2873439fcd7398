"""Frozen, dark and choppy video is not observed, while video that merely resembles it is."""

import numpy as np
import pytest

import aupt
from tests.media import write_video


def scored(result, au="AU12"):
    return result.frames[f"{au}_score"].notna().to_numpy()


@pytest.mark.parametrize("codec", [("libx264", {"crf": "28", "g": "25"}), ("mpeg4", {"b": "2M"})])
def test_a_freeze_is_left_out(footage, tmp_path, codec):
    order = [*range(30), *[30] * 50, *range(80, 100)]
    images = footage("AIAN_F_2")[order]
    result = aupt.predict(
        write_video(tmp_path / "call.avi", images, codec=codec[0], options=codec[1])
    )
    assert not scored(result)[38:78].any()
    assert scored(result)[:25].all()
    assert scored(result)[84:].all()
    assert "picture frozen" in result.notes[0]


def test_a_frozen_smile_is_no_event_and_not_the_resting_face(footage, predict):
    demo = footage("demo")
    alone, after = predict(demo[130:]), predict(np.concatenate([demo[[168] * 100], demo[130:]]))
    assert not scored(after)[:99].any()
    expected = alone.events.query("au == 'AU12'")["apex_start_frame"].to_numpy()
    found = after.events.query("au == 'AU12'")["apex_start_frame"].to_numpy()
    assert len(expected)
    assert found - 100 == pytest.approx(expected, abs=2)


def test_stillness_is_no_freeze(footage, predict):
    moving, rng = footage("AIAN_F_2")[:20], np.random.default_rng(0)
    still = (moving[-1] + rng.normal(0, 1, (40, *moving.shape[1:]))).clip(0, 255).astype(np.uint8)
    for images in (
        [*moving, *still],
        [moving[0]] * 40,
        [*moving, *moving[[-1] * 20], *moving[::-1]],
    ):
        result = predict(images)
        assert scored(result, "AU45").all()
        assert not result.notes


@pytest.mark.parametrize(
    ("step", "repeats", "enough"),
    [(2, 2, True), (2, 1, True), (3, 3, True), (5, 5, False), (5, 1, False)],
)
def test_blinks_need_eight_pictures_a_second(footage, predict, step, repeats, enough):
    images = footage("MENA_M_1")[::step].repeat(repeats, 0)
    result = predict(images, fps=25 * repeats / step)
    assert (scored(result, "AU45") == enough).all()
    assert scored(result).all()
    assert any("too few distinct pictures" in note for note in result.notes) != enough


def test_darkness_is_left_out_but_dusk_is_not(footage, predict):
    exposure = np.repeat([1, 0.25, 0.06], 15)[:, None, None, None]
    result = predict((footage("demo")[:45] * exposure).astype(np.uint8))
    assert scored(result)[18:26].all()
    assert not scored(result)[32:].any()
    assert "too little light" in result.notes[0]
