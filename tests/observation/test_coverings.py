"""A hidden part has empty cells, and the rest of the face goes on."""

import pandas as pd
import pytest

import aupt
from aupt.facs.parts import parts_of
from benchmarks.covered import COVERINGS, covered
from tests.media import write_image, write_video

AUS = {"brows": "AU2", "eyes": "AU45", "mouth": "AU12"}


@pytest.fixture(scope="module")
def cover(footage, demo_track):
    def cover(name, frames, shown=range(40)):
        images, draw = footage("demo"), COVERINGS[name][0]
        return [
            covered(images[i], demo_track.landmarks[i].numpy(), draw) if i in frames else images[i]
            for i in shown
        ]

    return cover


def empty(result, au):
    return result.frames[f"{au}_score"].isna().to_numpy()


@pytest.mark.parametrize(
    ("name", "hidden", "free"),
    [
        ("caption", "mouth", ["brows", "eyes"]),
        ("own skin", "mouth", ["brows", "eyes"]),
        ("visor", "eyes", ["mouth"]),
        ("eye patch", "eyes", ["mouth"]),
        ("cap", "brows", ["mouth"]),
    ],
)
def test_only_the_hidden_part_is_left_out(cover, predict, name, hidden, free):
    result = predict(cover(name, range(10, 30)))
    blank = empty(result, AUS[hidden])
    assert blank[10:30].all()
    assert not blank[:7].any()
    assert not blank[33:].any()
    assert result.frames.filter(like=f"{AUS[hidden]}_")[blank].isna().all(axis=None)
    assert not any(empty(result, AUS[part]).any() for part in free)
    assert result.frames["tracked"].all()
    (note,) = result.notes
    assert f"{hidden} hidden for {blank.sum() / 25:.1f} s ({blank.mean():.0%})" in note
    assert note in [text.get_text() for text in result.plot().texts]


def test_the_edge_of_the_picture_hides_what_lies_beyond(footage, demo_track, predict):
    nostrils = int(demo_track.landmarks[0, 2, 1])
    result = predict(footage("demo")[:10, :nostrils])
    assert empty(result, "AU12").all()
    assert not empty(result, "AU45").any()


def test_a_study_counts_each_aus_own_time(cover, tmp_path):
    video = write_video(tmp_path / "goggles.mp4", cover("visor", range(40)))
    summary = aupt.predict_files(video, tmp_path / "results", aus=[12, 45]).set_index("au")
    assert summary["tracked_s"].to_dict() == {"AU12": 1.6, "AU45": 0}
    assert pd.isna(summary.loc["AU45", "events"])
    anyway = aupt.predict_files(video, tmp_path / "results", aus=[12, 45], score_hidden=True)
    assert (anyway["tracked_s"] == 1.6).all()


def test_a_photograph_says_what_is_hidden(cover, tmp_path):
    result = aupt.predict(
        write_image(tmp_path / "a.png", cover("caption", [0], [0])[0]), aus=[2, 12]
    )
    assert (empty(result, "AU2")[0], empty(result, "AU12")[0]) == (False, True)
    assert result.notes == ("not observed: mouth hidden",)


def test_a_long_covering_is_not_the_resting_face(cover, footage, predict):
    """Three quarters of the clip are covered. The smile after them is measured as without them."""
    shown = list(range(180))
    plain = predict(footage("demo")[[*shown[:20], *shown[-30:]]]).frames["AU12_intensity"]
    found = predict(cover("own skin", range(20, 150), shown)).frames["AU12_intensity"]
    assert found[-25:].to_numpy() == pytest.approx(plain[-25:].to_numpy(), abs=0.05)
    assert plain[-25:].max() > 0.3


def test_a_combination_needs_all_of_its_parts():
    assert parts_of("AU1+12") == ["brows", "eyes", "mouth"]
    assert parts_of("AU46L") == ["eyes"]
    assert len(parts_of("AU55")) == 4


def test_a_covered_neutral_face_is_refused(cover, predict, tmp_path):
    images = cover("caption", range(12))
    for neutral in ((0, 0.3), write_image(tmp_path / "rest.png", images[0])):
        with pytest.raises(aupt.InputError, match="does not show the mouth"):
            predict(images, neutral=neutral)


def test_corrections_count_only_where_their_part_is_seen(cover, tmp_path):
    video = write_video(tmp_path / "a.mp4", cover("caption", range(10, 30)))
    aupt.predict_files(video, tmp_path / "out", aus=[2, 12])
    (tmp_path / "out" / "a.events.csv").write_text("au,start_frame,end_frame\nAU12,15,20\n")
    (tmp_path / "out" / "a.reviewed.csv").write_text("face,au,start_s,end_s\n0,AU23,,\n0,AU1,,\n")
    summary = aupt.summarize(tmp_path / "out").set_index("au")
    assert summary.loc["AU12", "events"] == 0
    assert summary.loc["AU23", "tracked_s"] == summary.loc["AU12", "tracked_s"] < 0.8
    assert summary.loc["AU1", "tracked_s"] == 1.6
