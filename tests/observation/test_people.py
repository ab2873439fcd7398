"""A face's number stays with its person, whichever way up the video is."""

import h5py
import numpy as np
import pytest
from PIL import Image

import aupt
from aupt.face import tracker
from tests.media import write_video

EVENT = ["au", "start_frame", "apex_start_frame", "apex_end_frame", "end_frame"]


def tracked(result, face=0):
    return np.flatnonzero(result.frames.query(f"face == {face}")["tracked"]).tolist()


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_video_gives_the_same_events(footage, predict, turns):
    images = footage("MENA_M_1")[:50]
    upright, turned = predict(images), predict(np.rot90(images, turns, (1, 2)))
    assert len(upright.events)
    assert turned.events[EVENT].equals(upright.events[EVENT])
    roll = (turned.frames["roll"] - upright.frames["roll"]) % 360
    assert roll.to_numpy() == pytest.approx(360 - 90 * turns, abs=1)
    assert not turned.notes


def test_left_and_right_are_those_of_the_upright_picture(footage, predict):
    dyad = np.concatenate([footage("AIAN_F_2")[:8], footage("MENA_M_1")[:8]], 2)
    upside_down, middle = np.rot90(dyad, 2, (1, 2)), dyad.shape[2] / 2
    assert (predict(upside_down, face="left").frames["face_x"] > middle).all()
    both = aupt.predict(upside_down, fps=25, faces=2).frames
    assert ((both["face_x"] > middle) == (both["face"] == 0)).all()


@pytest.mark.parametrize("other", ["Hispanic_M_1", "White_F_3", "AIAN_F_2"])
def test_another_speaker_in_the_same_place_is_left_out(footage, predict, other):
    first = footage("MENA_M_1")
    result = predict([*first[:30], *footage(other)[30:60], *first[60:90]])
    assert tracked(result) == [*range(30), *range(60, 90)]
    (note,) = result.notes
    assert "not recognised as this person's for 1.2 s (33%)" in note


def test_numbers_follow_tiles_that_swap(footage):
    left, right = footage("MENA_M_1")[:60], footage("Hispanic_M_1")[:60]
    tiles = np.concatenate([left, right], 2)
    tiles[30:] = np.concatenate([right, left], 2)[30:]
    frames = aupt.predict(tiles, fps=25, faces=2).frames.query("tracked == 1")
    on_the_left = frames["face_x"] < left.shape[2]
    assert (on_the_left == ((frames["face"] == 0) == (frames["frame"] < 30))).all()
    assert len(frames) >= 2 * 59


@pytest.fixture(scope="module")
def room(footage):
    """A large poster on the left. A person enters on the right at frame 25."""
    person = footage("MENA_M_1")[:75]
    side = person.shape[1]
    poster = np.asarray(Image.fromarray(footage("demo")[168]).resize((side + 60, side + 60)))
    images = np.full((100, side + 60, 2 * side + 60, 3), 130, np.uint8)
    images[:, :, : side + 60], images[25:, :side, side + 60 :] = poster, person
    return images


def test_a_person_is_preferred_to_a_poster(room, footage, predict):
    result = predict(room)
    assert tracked(result) == list(range(25, 100))
    assert result.frames["face_x"].min() > room.shape[1]
    assert "other faces were seen" in result.notes[-1]


def test_a_poster_is_given_up_however_late_the_person_comes(
    room, predict, monkeypatch, tmp_path, in_process
):
    monkeypatch.setattr(tracker, "_PATIENCE_S", 0.1)
    result = predict(room)
    assert tracked(result)[-1] == 99
    assert result.frames["face_x"].min() > room.shape[1]
    assert "only a picture of a face" in result.notes[0]

    aupt.extract(
        write_video(tmp_path / "room.mp4", room), tmp_path, overrides=["features.blocks=[1,1]"]
    )
    with h5py.File(tmp_path / "room.h5") as file:
        seen, landmarks = file["tracked"][:], file["landmarks"][:]
    assert landmarks[seen][..., 0].min() > room.shape[1]
    assert not landmarks[~seen].any()


def test_a_still_person_keeps_their_number_from_a_livelier_one(footage):
    first, second = footage("demo"), footage("MENA_M_1")
    small = [np.asarray(Image.fromarray(image).resize((150, 150))) for image in second[:90]]
    height, width = first.shape[1:3]
    images = np.full((90, height, width + 150, 3), 130, np.uint8)
    images[:, :, :width], images[:, :150, width:] = first[[0] * 50 + list(range(130, 170))], small
    frames = aupt.predict(images, fps=25).frames
    assert frames["tracked"].all()
    assert frames["face_x"].max() < width


def test_a_glimpse_of_another_face_does_not_save_the_poster(room, footage, predict):
    images, other = np.concatenate([room[[0] * 50], room]), footage("White_F_3")[0]
    images[25:50, : len(other), room.shape[1] :] = other
    assert tracked(predict(images)) == list(range(75, 150))
