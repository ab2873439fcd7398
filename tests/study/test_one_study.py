"""A folder has one model and one set of settings, and its summary never changes in silence."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import aupt
from aupt.api.predictor import Predictor
from aupt.model.storage import STARTER, load_model
from aupt.video import open_video
from tests.media import greys, write_video
from tests.study.cases import drop_event, summary_of


@pytest.fixture(scope="module")
def footage(tmp_path_factory):
    """A smile, the same face at rest, and both side by side."""
    folder = tmp_path_factory.mktemp("footage")
    smile = np.stack([frame.image[::2, ::2] for frame in open_video(aupt.DEMO_CLIP)][124:198])
    still = smile[:1].repeat(len(smile), 0)
    write_video(folder / "smile.mp4", smile)
    write_video(folder / "still.mp4", still[:10])
    write_video(folder / "rest.mp4", still[:5])
    write_video(folder / "dyad.mp4", np.concatenate([smile, still], 2))
    Image.fromarray(still[0]).save(folder / "rest.png")
    return folder


@pytest.fixture
def lab(footage, tmp_path, monkeypatch):
    shutil.copytree(footage, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def predict(aupt_cli):
    return lambda *arguments: aupt_cli("predict", *arguments, "-o", "out", "--aus", 12)


def smiles(lab):
    return summary_of(lab / "out", "video")["events"].fillna(-1).to_dict()


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_video_by_itself_keeps_what_its_manifest_said(lab, predict):
    (lab / "m.csv").write_text("video,subject,face,neutral\ndyad.mp4,P1,right,0-0.2")
    assert predict("m.csv").status == 0
    before = (lab / "out/summary.csv").read_text()
    assert smiles(lab) == {"dyad": 0}

    run = predict("dyad.mp4", "--overlay")
    assert (run.status, run.out[:13]) == (0, "1 done before")
    assert (lab / "out/summary.csv").read_text() == before
    assert (lab / "out/dyad.overlay.mp4").exists()
    assert predict("dyad.mp4", "--face", "left").status == 2

    # Also when other settings have it predicted again, and after it was moved.
    (lab / "moved").mkdir()
    assert (
        predict((lab / "dyad.mp4").rename(lab / "moved/dyad.mp4"), "--threshold", 0.4).status == 0
    )
    assert smiles(lab) == {"dyad": 0}
    assert summary_of(lab / "out")["subject"].tolist() == ["P1"]
    run = json.loads((lab / "out/run.json").read_text())["videos"]["dyad"]
    assert (run["face"], run["baseline"]) == ("right", ["seconds 0 to 0.2"])


def test_a_video_by_itself_keeps_its_subjects_resting_face(lab, predict):
    (lab / "m.csv").write_text("video,subject\nsmile.mp4,P1\nstill.mp4,P1")
    predict("m.csv")
    frames = (lab / "out/smile.frames.csv").read_bytes()
    (lab / "out/smile.frames.csv").unlink()
    (lab / "still.mp4").rename(lab / "away.mp4")
    assert "still.mp4: no such file" in predict("smile.mp4").err
    (lab / "away.mp4").rename(lab / "still.mp4")
    assert predict("smile.mp4").out.startswith("1 done.")
    assert (lab / "out/smile.frames.csv").read_bytes() == frames


@pytest.mark.parametrize("mishap", ["damaged", "missing"])
def test_a_video_that_fails_on_a_rerun_has_empty_rows(lab, predict, aupt_cli, mishap):
    (lab / "m.csv").write_text("video\nsmile.mp4\nstill.mp4")
    predict("m.csv")
    (lab / "smile.mp4").rename(lab / "kept.mp4")
    if mishap == "damaged":
        (lab / "smile.mp4").write_text("no video")
    assert predict("m.csv").status == 1
    assert smiles(lab) == {"smile": -1, "still": 0}
    assert pd.read_csv(lab / "out/events.csv").empty
    assert list(json.loads((lab / "out/run.json").read_text())["videos"]) == ["still"]
    assert "outdated" in aupt_cli("compare", "out", "out").err

    # Nothing was lost: with the video back, its result counts again.
    (lab / "kept.mp4").replace(lab / "smile.mp4")
    assert predict("m.csv").out.startswith("2 done before")
    assert smiles(lab) == {"smile": 1, "still": 0}


@pytest.mark.parametrize("shards", [["0/1"], ["1/2", "0/2"]])
def test_other_settings_redo_the_whole_folder(lab, predict, aupt_cli, shards):
    predict("smile.mp4")
    predict("dyad.mp4", "--face", "left")
    aupt_cli("summarize", "out")
    assert smiles(lab) == {"smile": 1, "dyad": 1}
    runs = [predict("still.mp4", "--min-duration", 9, "--shard", shard) for shard in shards]
    assert "min_duration_s 0.0 and not 9.0" in runs[0].err
    aupt_cli("summarize", "out")
    assert smiles(lab) == {"smile": 0, "dyad": 0, "still": 0}


def test_a_run_that_is_stopped_leaves_no_result_of_the_old_settings(lab, predict, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    predict("smile.mp4")
    monkeypatch.setattr(Predictor, "predict_subject", stop)
    assert predict("still.mp4", "--threshold", 0.9).status == 130
    assert aupt.summarize("out")["events"].isna().all()


@pytest.mark.parametrize("obstacle", ["has been edited", "smile.reviewed.csv", "no such file"])
def test_other_settings_are_refused_where_a_result_cannot_be_redone(lab, predict, obstacle):
    predict("smile.mp4")
    if obstacle == "has been edited":
        drop_event(lab / "out/smile.events.csv", "AU12")
    elif obstacle == "smile.reviewed.csv":
        (lab / "out" / obstacle).write_text("face,au,start_s,end_s\n0,AU12,,")
    else:
        (lab / "smile.mp4").unlink()
    before = files(lab / "out")
    run = predict("still.mp4", "--threshold", 0.9)
    assert run.status == 1
    assert all(words in run.err for words in ("threshold 0.5 and not 0.9", "-o", obstacle))
    assert files(lab / "out") == before


def test_another_model_or_program_does_not_join_a_study(lab, predict, aupt_cli):
    predict("smile.mp4")
    model = replace(load_model(STARTER), unchecked=("AU12",))
    summary = aupt.predict_files(["still.mp4", "dyad.mp4"], "out", model=model, aus=[12])
    assert summary["unchecked"].tolist() == [1, 1, 1]
    pd.DataFrame({"frame": [1, 2], "timestamp": [0, 1], "AU12_r": 0}).to_csv("of.csv", index=False)
    run = aupt_cli("segment", "of.csv", "-o", "out")
    assert (run.status, "is from aupt predict" in run.err) == (1, True)


def test_a_corrected_result_stays_in_the_tables_when_its_video_changes(lab, predict):
    (lab / "m.csv").write_text("video,face\ndyad.mp4,left")
    predict("m.csv")
    events = pd.read_csv(path := lab / "out/dyad.events.csv")
    events.assign(peak_level="E").to_csv(path, index=False)
    (lab / "m.csv").write_text("video,face\ndyad.mp4,right\nstill.mp4,")
    run = predict("m.csv")
    assert (run.status, "The tables keep its result" in run.err) == (1, True)
    assert smiles(lab) == {"dyad": 1, "still": 0}


def test_a_reviewed_result_stays_when_its_video_changes(lab, predict):
    (lab / "m.csv").write_text("video\nstill.mp4")
    predict("m.csv")
    (lab / "out/still.reviewed.csv").write_text("face,au,start_s,end_s\n0,AU12,,")
    assert predict("m.csv").out.startswith("1 done before")
    shutil.copy(lab / "smile.mp4", lab / "still.mp4")
    run = predict("m.csv")
    assert (run.status, "still.reviewed.csv" in run.err) == (1, True)
    assert summary_of(lab / "out").loc["AU12", ["events", "reviewed_share"]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("video", "options", "allowed"),
    [
        ("still.mp4", {}, True),
        ("still.mp4", {"threshold": 0.9}, False),
        ("dyad.mp4", {"face": "right"}, False),
    ],
)
def test_two_runs_at_once(lab, monkeypatch, video, options, allowed):
    """The second begins and ends while the first is predicting."""

    def interrupted(*arguments, predict_subject=Predictor.predict_subject):
        monkeypatch.setattr(Predictor, "predict_subject", predict_subject)
        if allowed:
            aupt.predict_files(video, "out", aus=[12], **options)
        else:
            with pytest.raises(aupt.InputError, match="another run is writing"):
                aupt.predict_files(video, "out", aus=[12], **options)
        return predict_subject(*arguments)

    monkeypatch.setattr(Predictor, "predict_subject", interrupted)
    (lab / "m.csv").write_text("video\nsmile.mp4")
    if "face" in options:
        aupt.predict_files(video, "out", aus=[12], face="left")
    else:
        aupt.predict_files("m.csv", "out", aus=[12])
    expected = (
        {"dyad": 1} if "face" in options else {"smile": 1} | ({"still": 0} if allowed else {})
    )
    assert aupt.summarize("out").set_index("video")["events"].to_dict() == expected


def test_one_neutral_image_serves_one_subject_only(lab, predict):
    (lab / "m.csv").write_text("video,subject\nsmile.mp4,P1\nstill.mp4,P2")
    run = predict("m.csv", "--neutral", "rest.png")
    assert (run.status, "neutral column" in run.err) == (2, True)
    assert not (lab / "out").exists()
    (lab / "m.csv").write_text("video,subject,neutral\nsmile.mp4,P1,\nstill.mp4,P2,0-0.1")
    assert predict("m.csv", "--neutral", "rest.png").status == 0
    videos = json.loads((lab / "out/run.json").read_text())["videos"]
    assert [own["baseline"] for own in videos.values()] == [
        ["the image rest.png"],
        ["seconds 0 to 0.1"],
    ]


def test_the_demo_changes_no_study(lab, predict, aupt_cli):
    write_video(lab / "empty.mp4", greys(4))
    predict("empty.mp4", "--threshold", 0.9)
    assert aupt_cli("demo", "-o", "out").status == 0
    assert predict("empty.mp4", "--threshold", 0.9).out.startswith("1 done before")
    assert aupt.summarize("out")["video"].tolist() == ["empty"]


def test_the_tasks_of_srun_share_a_study_and_write_its_tables(lab, predict, monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    for rank in "01":
        monkeypatch.setenv("SLURM_PROCID", rank)
        assert predict("smile.mp4", "still.mp4").out.startswith("1 done.")
    assert smiles(lab) == {"smile": 1, "still": 0}


@pytest.mark.parametrize("again", ["all/pre/smile.mp4", "all/pre", "m.csv"])
def test_a_corrected_video_keeps_its_result_however_it_is_given(lab, predict, again):
    (lab / "all/pre").mkdir(parents=True)
    (lab / "smile.mp4").rename(lab / "all/pre/smile.mp4")
    (lab / "m.csv").write_text("video,subject\nall/pre/smile.mp4,P1")
    predict("all")
    drop_event(lab / "out/pre/smile.events.csv", "AU12")
    assert predict(again).out.startswith("1 done before")
    assert smiles(lab) == {"pre/smile": 0}


def test_manifests_that_were_given_together_can_be_given_alone(lab, predict):
    (lab / "a.csv").write_text("video,subject\nsmile.mp4,P1\nrest.mp4,P2")
    (lab / "b.csv").write_text("video,subject\nstill.mp4,P1")
    predict("a.csv")
    assert "P1 come from several runs" in predict("b.csv").err
    assert "several runs" not in predict("a.csv", "b.csv").err

    drop_event(lab / "out/smile.events.csv", "AU12")
    (lab / "a.csv").write_text("video,subject\nsmile.mp4,P1")
    assert predict("a.csv").out.startswith("1 done before.")
    assert smiles(lab) == {"smile": 0, "still": 0}
    (lab / "a.csv").write_text("video,subject\nrest.mp4,P2")
    assert "smile has left the study" in predict("a.csv").err


def test_a_manifest_that_cannot_be_read_takes_nothing_out_of_the_study(lab, predict):
    (lab / "m.csv").write_text("video,face\ndyad.mp4,right\nstill.mp4,")
    predict("m.csv")
    (lab / "m.csv").write_text("video,face\ndyad.mp4,rihgt\nstill.mp4,")
    assert predict("m.csv", "dyad.mp4").status == 1
    assert smiles(lab) == {"dyad": 0, "still": 0}


def test_several_faces_are_refused_where_a_video_has_a_side(lab, predict):
    predict("still.mp4", "--neutral", "rest.png")
    before = files(lab / "out")
    assert predict("dyad.mp4", "--faces", 2).status == 2
    assert files(lab / "out") == before


def test_a_renamed_model_is_the_same_model(lab, predict):
    predict("smile.mp4")
    drop_event(lab / "out/smile.events.csv", "AU12")
    renamed = shutil.copy(STARTER, lab / "copy.aupt")
    assert predict("smile.mp4", "--model", renamed).out.startswith("1 done before")


def test_a_video_leaves_the_study_also_after_its_manifest_was_moved(lab, predict):
    (lab / "m.csv").write_text("video\nstill.mp4\nrest.mp4")
    predict("m.csv")
    (lab / "m.csv").rename(lab / "final.csv").write_text("video\nstill.mp4")
    assert predict("final.csv").out.startswith("1 done before")
    assert smiles(lab) == {"still": 0}


def test_sorting_a_manifest_changes_only_the_order_of_the_rows(lab, predict):
    (lab / "m.csv").write_text("video,subject\nstill.mp4,P1\nrest.mp4,P1")
    predict("m.csv")
    (lab / "m.csv").write_text("video,subject\nrest.mp4,P1\nstill.mp4,P1")
    assert predict("m.csv").out.startswith("2 done before")
    assert list(smiles(lab)) == ["rest", "still"]


def test_a_copy_of_a_whole_study_goes_on_by_itself(lab, aupt_cli):
    (one := lab / "one").mkdir()
    for name in ("smile.mp4", "rest.png"):
        (lab / name).rename(one / name)
    (one / "m.csv").write_text("video,neutral\nsmile.mp4,rest.png")
    aupt_cli("predict", "one/m.csv", "-o", "one/out", "--aus", 12)
    drop_event(one / "out/smile.events.csv", "AU12")
    shutil.copytree(one, lab / "two", copy_function=shutil.copy)  # With new dates, as cp -r.
    for given in ("two/m.csv", "two/smile.mp4"):
        run = aupt_cli("predict", given, "-o", "two/out", "--aus", 12, "--elan")
        assert (run.status, run.out[:13]) == (0, "1 done before")
        assert smiles(lab / "two") == {"smile": 0}
        shutil.rmtree(one, ignore_errors=True)


def test_another_video_of_the_same_name_is_no_copy(lab, predict):
    (lab / "m.csv").write_text("video\nstill.mp4")
    predict("m.csv")
    (lab / "copy").mkdir()
    for name in ("still.mp4", "rest.mp4"):
        shutil.copy(lab / "rest.mp4", lab / "copy" / name)
    (lab / "m.csv").rename(lab / "copy/m.csv").write_text("video\nstill.mp4\nrest.mp4")
    assert "is the result of" in predict("copy/m.csv").err
    assert smiles(lab) == {"still": 0, "rest": 0}


def test_predicting_again_keeps_the_conditions(lab, predict):
    (lab / "all/pre").mkdir(parents=True)
    (lab / "still.mp4").rename(lab / "all/pre/still.mp4")
    predict("all/pre")
    (lab / "i.csv").write_text("video,start_s,end_s,condition\nstill,0,0.1,a\nstill,0.1,1,b")
    before = aupt.summarize("out", "i.csv")["duration_s"].tolist()
    (lab / "i.csv").unlink()

    run = predict("all", "rest.mp4")  # This also gives the first video a longer name.
    assert (run.status, "i.csv lacks rest" in run.err) == (0, True)
    summary = summary_of(lab / "out", "video")
    assert summary["condition"].fillna("").tolist() == ["a", "b", ""]
    assert summary.loc["pre/still", "duration_s"].tolist() == before
    assert "condition" in pd.read_csv(lab / "out/events.csv")
