import numpy as np
import pytest

import aupt
from aupt.video import open_video
from tests.corpus import CORPUS
from tests.media import write_video

CLIPS = [CORPUS / "videos" / name for name in ("AIAN_F_2-1.mp4", "MENA_M_1-1.mp4")]


@pytest.fixture(scope="module")
def people():
    return [np.stack([frame.image for frame in open_video(clip)]) for clip in CLIPS]


def side_by_side(folder, left, right):
    images = np.concatenate([left, right], 2)
    return write_video(folder / "dyad.mp4", images, options={"crf": "12", "preset": "ultrafast"})


def test_each_of_a_dyad_blinks_as_when_alone_though_one_is_hidden(people, tmp_path):
    left = people[0].copy()
    left[48:98] = 90
    both = aupt.predict(side_by_side(tmp_path, left, people[1]), faces=2, aus=[45])
    tracked = both.frames.pivot(index="frame", columns="face", values="tracked").to_numpy()
    assert not tracked[48:98, 0].any()
    assert tracked[:48, 0].all()
    assert tracked[:, 1].all()
    for face, clip in enumerate(CLIPS):
        alone = aupt.predict(clip, aus=[45]).events["apex_start_frame"].to_numpy()
        found = both.events.query(f"face == {face}")["apex_start_frame"].to_numpy()
        assert len(found)
        assert found == pytest.approx(alone[tracked[alone, face] == 1], abs=2)
    assert both.notes == ("face 0: not observed: no face found for 2.0 s (50%)",)
    assert sum(len(artist.get_array()) == 200 for artist in thumbnails(both.plot())) == 2


def thumbnails(figure):
    return figure.findobj(lambda artist: type(artist).__name__ == "BboxImage")


def test_a_side_picks_one_and_otherwise_the_others_are_mentioned(people, tmp_path):
    dyad, width = side_by_side(tmp_path, people[0][:10], people[1][:10]), people[0].shape[2]
    for side in ("left", "right"):
        result = aupt.predict(dyad, face=side)
        assert ((result.frames["face_x"] > width) == (side == "right")).all()
        assert not result.notes
    (note,) = aupt.predict(dyad).notes
    assert "other faces" in note


def test_the_only_face_is_not_taken_for_the_one_on_the_other_side(people, tmp_path):
    alone = side_by_side(tmp_path, np.full_like(people[0][:10], 90), people[1][:10])
    with pytest.raises(aupt.InputError, match="only face seen is in the right"):
        aupt.predict(alone, face="left")
    assert aupt.predict(alone, face="right").frames["tracked"].all()
    assert not aupt.predict(alone).notes
