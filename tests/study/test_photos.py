"""Photographs give one table, which resumes and holds one study."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import aupt
from aupt.api import photos as photos_api
from aupt.api.predictor import Predictor
from aupt.face.detector import BlazeFace
from aupt.video import open_video
from tests.media import greys, write_video


@pytest.fixture(scope="module")
def pictures():
    images = [frame.image[::2, ::2] for frame in open_video(aupt.DEMO_CLIP)]
    return {"rest": images[124], "smile": images[172], "wall": np.full_like(images[0], 90)}


@pytest.fixture
def lab(pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    for name, image in pictures.items():
        Image.fromarray(image).save(f"in/{name}.png", compress_level=1)


@pytest.fixture
def predict(lab, aupt_cli):
    return lambda *arguments: aupt_cli("predict", *arguments, "-o", "out", "--aus", "12,45")


def table():
    return pd.read_csv("out/photos.csv", index_col="photo")


def test_a_folder_gives_one_table(lab):
    returned = aupt.predict_files("in", "out", aus=[12, 45])
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["photos.csv", "run.json"]
    photos = table()
    assert [name for name in photos if not name.endswith("_asymmetry")] == [
        *("face", "tracked", "face_x", "face_y", "face_size", "yaw", "pitch", "roll"),
        *(f"AU{n}_{kind}" for n in (12, 45) for kind in ("score", "active", "intensity", "level")),
    ]
    assert photos["tracked"].to_dict() == {"rest": 1, "smile": 1, "wall": 0}
    assert photos.loc["smile", "AU12_score"] > photos.loc["rest", "AU12_score"]
    assert photos.loc["wall", "face_x":].isna().all()
    assert photos.filter(like="AU45").isna().all(axis=None)
    assert returned.to_csv(index=False, lineterminator="\n") == Path("out/photos.csv").read_text()


def test_one_photograph_gives_a_result(lab):
    result = aupt.predict("in/smile.png", aus=[12])
    assert (len(result.frames), len(result.events)) == (1, 0)
    assert result.frames["AU12_phase"].isna().all()
    (bar,) = result.plot().axes[0].patches
    assert bar.get_width() == result.frames["AU12_score"][0]
    with pytest.raises(aupt.UsageError, match="no seconds"):
        aupt.predict("in/smile.png", neutral=(0, 1))


@pytest.mark.usefixtures("predict")
def test_active_follows_the_score_alone():
    def smile(**options):
        return aupt.predict("in/smile.png", aus=12, **options).frames.iloc[0]

    score = smile()["AU12_score"]
    below, above = smile(threshold=score - 1e-4), smile(threshold=min(score + 1e-4, 1 - 1e-9))
    assert (below["AU12_active"], above["AU12_active"]) == (1, 0)
    assert (above["AU12_level"], above["AU12_asymmetry"]) == ("none", 0)
    assert below["AU12_intensity"] > 0


def test_a_manifest_gives_columns_and_resting_faces(predict, pictures):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.fromarray(pictures["rest"][::-1, ::-1]).save("turned.png", exif=exif)
    shutil.copy("in/smile.png", "007.png")
    Path("m.csv").write_text(
        "Photo,subject,neutral,tracked,score\n"
        "in/smile.png,01,in/rest.png,=1+1,5\nin/rest.png,01,,,\n007.png,02,turned.png,,\n"
    )
    assert predict("m.csv").status == 0
    lines = Path("out/photos.csv").read_text().splitlines()
    assert lines[0].startswith("photo,subject,manifest_tracked,score,face,tracked,")
    assert lines[1].startswith("in/smile,01,'=1+1,5,0,1,")
    assert lines[3].split(",")[:2] == ["007", "02"]
    assert lines[3].split(",")[4:] == lines[1].split(",")[4:]
    (baseline,) = json.loads(Path("out/run.json").read_text())["videos"]["in/rest"]["baseline"]
    assert "subject" in baseline


def test_several_faces_and_sides(predict, pictures):
    Image.fromarray(np.hstack([pictures["rest"], pictures["smile"]])).save("pair.png")
    assert "pair: it shows more faces" in predict("pair.png").err
    assert predict("pair.png", "--faces", 3).status == 0
    faces = table().set_index("face")
    assert faces["tracked"].tolist() == [1, 1, 0]
    assert faces["face_x"][0] < pictures["rest"].shape[1] < faces["face_x"][1]
    assert predict("pair.png", "--face", "right").status == 0
    assert table()["face_x"].tolist() == pytest.approx([faces["face_x"][1]], abs=1)


def test_later_photographs_join_the_earlier_ones(predict):
    assert predict("in").out.startswith("3 done.")
    first = table()
    shutil.copy("in/rest.png", "in/new.png")
    assert predict("in").out.startswith("1 done, 3 done before.")
    Path("day2").mkdir()
    shutil.copy("in/rest.png", "day2/smile.png")
    assert predict("day2").out.startswith("1 done.")
    assert predict("day2").out.startswith("1 done before.")
    assert table().index.tolist() == ["new", "rest", "smile", "wall", "day2/smile"]
    pd.testing.assert_frame_equal(table().loc[first.index], first)

    Path("in/new.png").unlink()
    shutil.copy("in/wall.png", "in/rest.png")
    assert predict("in").out.startswith("1 done, 2 done before.")
    assert table()["tracked"].to_dict() == {"rest": 0, "smile": 1, "wall": 0, "day2/smile": 1}


def test_a_folder_that_is_away_keeps_its_rows_and_a_moved_one_its_results(predict):
    predict("in")
    Path("in").rename("moved")
    Path("day2").mkdir()
    shutil.copy("moved/wall.png", "day2/smile.png")
    assert "day2/smile: the folder was added" in predict("in", "day2").err
    assert table()["tracked"].to_dict() == {"rest": 1, "smile": 1, "wall": 0, "day2/smile": 0}
    assert predict("moved").out.startswith("3 done before.")
    assert len(table()) == 4


def test_an_interrupted_run_resumes_and_keeps_others_out(predict, in_process, monkeypatch):
    original = Predictor.predict_subject

    def interrupt(self, clips, advance):
        if clips[0].name == "wall":
            with pytest.raises(aupt.InputError, match="another run"):
                aupt.predict_files("in", "out")
            raise KeyboardInterrupt
        return original(self, clips, advance)

    with monkeypatch.context() as patch:
        patch.setattr(photos_api, "_BATCH", 1)
        patch.setattr(Predictor, "predict_subject", interrupt)
        assert predict("in").status == 130
    journal = Path("out/.aupt/photos.jsonl")
    journal.write_bytes(journal.read_bytes()[:-20])  # As a power cut would leave it.
    assert predict("in").out.startswith("2 done, 1 done before.")


def test_workers_give_what_one_process_does(lab, threads, monkeypatch):
    monkeypatch.setattr(photos_api, "_BATCH", 1)
    tables = []
    for cores in (1, 2):
        threads(cores)
        tables.append(aupt.predict_files("in", f"out{cores}", aus=[12]))
    pd.testing.assert_frame_equal(*tables)


def test_settings_are_never_mixed(predict):
    predict("in/rest.png", "in/smile.png")
    assert predict("in/wall.png", "--threshold", 0.6).out.startswith("3 done.")
    before = Path("out/photos.csv").read_bytes()
    Path("in/rest.png").unlink()
    run = predict("in/wall.png")
    assert (run.status, "threshold 0.6 and not 0.5" in run.err) == (1, True)
    assert Path("out/photos.csv").read_bytes() == before


def test_an_edited_table_is_kept(predict):
    predict("in/smile.png")
    Path("out/photos.csv").write_text("mine")
    run = predict("in")
    assert (run.status, "has been edited" in run.err) == (1, True)
    assert Path("out/photos.csv").rename("mine.csv").read_text() == "mine"
    assert predict("in").out.startswith("2 done, 1 done before.")


def test_bad_files_fail_and_the_others_finish(predict):
    Path("in/cut.png").write_bytes(Path("in/rest.png").read_bytes()[:999])
    run = predict("in", "typo")
    assert (run.status, run.out[:16]) == (1, "3 done, 2 failed")
    assert "cut.png: the image is cut off" in run.err
    assert "typo: no such file" in run.err
    assert table()["tracked"].fillna(-1).to_dict() == {"cut": -1, "rest": 1, "smile": 1, "wall": 0}


@pytest.mark.parametrize(
    "options",
    [
        *("--elan", "--overlay", "--min-duration 1", "--merge-gap 1", "--neutral 0-1"),
        *("--fps 25", "--shard 0/2", "clip.mp4"),
    ],
)
def test_what_is_for_videos_is_refused(predict, options):
    run = predict("in/rest.png", *options.split())
    assert (run.status, "photograph" in run.err) == (2, True)
    assert not Path("out").exists()


def test_notes_say_how_a_folder_was_read(predict):
    assert "--fps" not in predict("in").err
    for number, name in enumerate(("rest", "smile")):
        Path(f"in/{name}.png").rename(f"in/frame{number}.png")
    assert "give --fps" in predict("in").err
    write_video(Path("in/clip.mp4"), greys(4))
    assert "photographs are left out (3" in predict("in").err
    assert set(pd.read_csv("out/summary.csv")["video"]) == {"clip"}
    assert len(table()) == 3


def test_one_search_finds_a_photographs_face_and_counts_the_others(lab, pictures, monkeypatch):
    Image.fromarray(np.hstack([pictures["rest"], pictures["smile"]])).save("two.png")
    predictor, searches, forward = Predictor(aus=[12]), [], BlazeFace.forward
    monkeypatch.setattr(BlazeFace, "forward", lambda *given: searches.append(1) or forward(*given))
    assert "more faces than were measured" in predictor("two.png").notes[0]
    assert not predictor("in/rest.png").notes
    assert len(searches) == 2
