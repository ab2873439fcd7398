import json
import shutil
from dataclasses import replace

import av
import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.model.storage import STARTER, load_model, save_model
from aupt.video import open_video
from tests.media import greys, write_video
from tests.study.cases import drop_event, edit_elan, summary_of


@pytest.fixture(scope="module")
def smile(tmp_path_factory):
    """Two seconds of the demo clip with one smile, at a size that is quick to encode."""
    images = [frame.image[::2, ::2] for frame in open_video(aupt.DEMO_CLIP)][66:122]
    return write_video(tmp_path_factory.mktemp("smile") / "smile.mp4", images)


@pytest.fixture
def videos(tmp_path, smile):
    (tmp_path / "videos").mkdir()
    shutil.copy(smile, tmp_path / "videos" / "a.mp4")
    write_video(tmp_path / "videos" / "empty room.mp4", greys(8))
    return tmp_path / "videos"


def forbid_analysis(monkeypatch):
    monkeypatch.setattr(
        aupt.Predictor, "predict_subject", lambda *_: pytest.fail("a video was analysed")
    )


def test_one_unreadable_file_does_not_stop_a_study(videos, tmp_path, aupt_cli):
    (videos / "broken.mp4").write_text("not a video")
    rows = ["broken.mp4,1,x,", "a.mp4,007,=1+1,-2", "empty room.mp4,3,,"]
    (videos / "study.csv").write_text("\n".join(["video,subject,Mood,events", *rows]))
    run = aupt_cli("predict", videos / "study.csv", "-o", tmp_path, "--aus", "12,45")
    assert run.status == 1
    assert [line for line in run.err.splitlines() if "error" in line] == [
        f"error: {videos / 'broken.mp4'}: not a video, or a damaged one"
    ]
    summary = pd.read_csv(tmp_path / "summary.csv", dtype=str).set_index(["video", "au"])
    assert len(summary) == 6
    smiles = summary.loc[("a", "AU12"), ["subject", "Mood", "manifest_events", "events"]]
    assert smiles.tolist() == ["007", "'=1+1", "-2", "1"]
    assert summary.loc["broken"].loc[:, "duration_s":].isna().all(axis=None)
    assert summary.loc["empty room"]["tracked_s"].tolist() == ["0.0", "0.0"]
    assert summary.loc["empty room"]["events"].isna().all()
    assert set(pd.read_csv(tmp_path / "events.csv", dtype=str)["subject"]) == {"007"}

    (videos / "study.csv").write_text("video,subject,Mood\na.mp4,007,calm")
    run = aupt_cli("predict", videos / "study.csv", "-o", tmp_path, "--aus", "12,45")
    assert "1 done before" in run.out
    assert summary_of(tmp_path)["Mood"].tolist() == ["calm", "calm"]


@pytest.mark.parametrize(
    "options",
    [
        *("--aus 99", "--faces 0", "--faces 2 --face left", "--face middle", "--threshold 1"),
        *("--min-duration -1", "--shard 2/2", "--neutral 3-1", "--device abacus", "--fps 0"),
    ],
)
def test_wrong_usage_is_refused_before_any_work(videos, aupt_cli, monkeypatch, options):
    forbid_analysis(monkeypatch)
    assert aupt_cli("predict", videos, "-o", videos / "out", *options.split()).status == 2
    assert not (videos / "out").exists()


def test_shards_and_summarize_give_what_one_run_does(videos, tmp_path, aupt_cli):
    for shard in ("0/2", "1/2"):
        assert aupt_cli("predict", videos, "-o", tmp_path / "parts", "--shard", shard).status == 0
    assert aupt_cli("summarize", tmp_path / "parts").status == 0
    aupt_cli("predict", videos, "-o", tmp_path / "whole")
    for name in ("summary.csv", "events.csv"):
        assert (tmp_path / "parts" / name).read_text() == (tmp_path / "whole" / name).read_text()


def test_corrections_outlast_later_runs(videos, tmp_path, aupt_cli, monkeypatch):
    command = ("predict", videos, "-o", tmp_path, "--aus", "12,25")
    aupt_cli(*command)
    drop_event(tmp_path / "a.events.csv", "AU12")
    corrected = (tmp_path / "a.events.csv").read_bytes()
    forbid_analysis(monkeypatch)
    assert aupt_cli(*command, "--elan", "--overlay").status == 0
    assert summary_of(tmp_path, "video", "au")["events"]["a", "AU12"] == 0

    # The document was made from the corrected table, so an edit to it builds on that.
    edit_elan(tmp_path / "a.eaf", "AU12", add=[(200, 400, "apex"), (800, 1000, "apex")])
    assert aupt_cli(*command).status == 0
    assert summary_of(tmp_path, "video", "au")["events"]["a", "AU12"] == 2

    (videos / "empty room.mp4").unlink()
    run = aupt_cli(*command, "--threshold", 0.6)
    assert run.status == 1
    assert "has been edited" in run.err
    assert (tmp_path / "a.events.csv").read_bytes() == corrected


def test_results_inside_the_searched_folder_are_not_taken_for_videos(tmp_path, aupt_cli):
    write_video(tmp_path / "p1.mp4", greys(8))
    for options in ([], ["--overlay"], []):
        run = aupt_cli("predict", tmp_path, "-o", tmp_path / "out", "--fps", 25, *options)
        assert run.out.split(".")[0] in ("1 done", "1 done before")


def test_the_demo_is_no_participant(videos, tmp_path, aupt_cli):
    assert "AU12" in aupt_cli("demo", "-o", tmp_path).out
    assert not (tmp_path / "summary.csv").exists()
    aupt_cli("predict", videos / "empty room.mp4", "-o", tmp_path)
    aupt_cli("summarize", tmp_path)
    assert set(summary_of(tmp_path)["video"]) == {"empty room"}


def test_unchecked_aus_are_marked(smile, tmp_path, aupt_cli):
    model = replace(load_model(STARTER), unchecked=("AU25",))
    save_model(model, path := tmp_path / "model.aupt")
    aupt_cli("predict", smile.parent, "-o", tmp_path, "--model", path, "--aus", "12,25")
    assert summary_of(tmp_path)["unchecked"].to_dict() == {"AU12": 0, "AU25": 1}
    assert json.loads((tmp_path / "run.json").read_text())["unchecked_aus"] == ["AU25"]


def test_the_overlay_plays_in_a_browser_with_the_sources_timing(smile, tmp_path, aupt_cli):
    images = [frame.image[:199, :199] for frame in open_video(smile)]
    times = np.append(0, np.random.default_rng(0).integers(30, 60, len(images) - 1).cumsum()) / 1000
    source = write_video(tmp_path / "uneven.mkv", images, times=times, codec="ffv1")
    assert aupt_cli("predict", source, "-o", tmp_path, "--aus", 12, "--overlay").status == 0
    content = (path := tmp_path / "uneven.overlay.mp4").read_bytes()
    assert content.index(b"moov") < content.index(b"mdat")
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt) == ("h264", "yuv420p")
    shown = list(open_video(path))
    assert [frame.time_s for frame in shown] == pytest.approx(times, abs=1e-4)
    apex = [(np.abs(f.image[:, 200:] - np.array([217, 96, 59])) < 20).all(2).any() for f in shown]
    assert apex == (pd.read_csv(tmp_path / "uneven.frames.csv")["AU12_phase"] == "apex").tolist()
    assert any(apex)


def test_black_frames_change_no_count_of_smiles(tmp_path):
    images = [frame.image[::2, ::2] for frame in open_video(aupt.DEMO_CLIP)]
    for frame in (10, 82, 90, 108, 140, 160, 185):  # In each phase, and between events.
        images[frame] = 0 * images[frame]
    result = aupt.predict(write_video(tmp_path / "flicker.mp4", images), aus=[12])
    labelled = pd.read_csv(aupt.DEMO_CLIP.with_suffix(".csv")).query("au == 'AU12'")
    assert (result.frames["tracked"] == 0).sum() == 7
    assert len(result.events) == len(labelled) == 2
    assert (result.events["end_frame"] > [90, 160]).all()


def test_python_takes_the_neutral_seconds_as_the_command_does(smile):
    assert aupt.predict(smile, aus=[12], neutral="0-0.2").baselines == ("seconds 0 to 0.2",)
