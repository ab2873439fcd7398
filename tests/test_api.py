"""aupt's functions give what the commands write, print nothing, and check their arguments."""

import inspect

import numpy as np
import pandas as pd
import pytest
import torch

import aupt
from aupt.data import ManifestModule
from aupt.video import open_video
from tests.corpus import CORPUS, MANIFEST, QUICK

CLIP = CORPUS / "videos" / "Black_F_1-1.mp4"


def test_arrays_and_tensors_give_what_their_file_gives():
    predictor = aupt.Predictor(aus=[12, 45])
    expected = predictor(CLIP, neutral=(0, 0.2))
    frames = np.stack([frame.image for frame in open_video(CLIP)])
    channels_first = torch.from_numpy(frames).permute(0, 3, 1, 2).contiguous()
    for given in (frames, channels_first.permute(0, 2, 3, 1)):
        found = predictor(given, fps=25, neutral="0-0.2")
        pd.testing.assert_frame_equal(found.frames, expected.frames)
    assert set(expected.events["au"]) == {"AU12", "AU45"}


def test_a_study_from_python_is_silent_and_returns_its_tables(tmp_path, capfd):
    (manifest := tmp_path / "m.csv").write_text(f"video,group\n{CLIP},control")
    summary = aupt.predict_files(manifest, out := tmp_path / "out", aus=np.array([12, 45]))
    pd.testing.assert_frame_equal(summary, pd.read_csv(out / "summary.csv"), check_dtype=False)
    pd.testing.assert_frame_equal(summary, aupt.summarize(out))
    assert summary[["group", "au", "events"]].to_numpy().tolist() == [
        ["control", "AU12", 2],
        ["control", "AU45", 1],
    ]
    agreement = aupt.compare(CORPUS / "labels", out).set_index("au")
    assert agreement.loc["AU12", "event_f1"] == 1
    (path,) = aupt.extract(str(CLIP), out, overrides=["features.blocks=[2,2]"])
    assert aupt.load_features(path).shape == (100, 3072)
    assert capfd.readouterr() == ("", "")


def test_a_failed_video_raises_after_the_others_are_finished(tmp_path):
    with pytest.raises(aupt.InputError, match=r"absent\.mp4: no such file"):
        aupt.predict_files([tmp_path / "absent.mp4", CLIP], tmp_path, aus=12)
    assert (tmp_path / f"{CLIP.stem}.events.csv").exists()


def test_a_trained_model_predicts_as_its_file_does(tmp_path, capfd):
    model = aupt.train(MANIFEST, path := tmp_path / "m.aupt", overrides=[*QUICK, "aus=[12]"])
    assert capfd.readouterr() == ("", "")
    one, other = (aupt.predict(aupt.DEMO_CLIP, model=given).frames for given in (model, path))
    pd.testing.assert_frame_equal(one, other)
    aupt.predict_files(CLIP, tmp_path, model=model)
    events = pd.read_csv(tmp_path / f"{CLIP.stem}.events.csv")
    assert events["start_frame"].tolist() == pytest.approx([25, 65], abs=4)  # As labelled.


def test_segment_gives_a_result(tmp_path):
    smile = np.interp(frame := np.arange(100), [20, 30, 60, 75], [0, 3, 3, 0])
    table = pd.DataFrame({"frame": frame + 1, "timestamp": frame / 25, "AU12_r": smile})
    table.to_csv(path := tmp_path / "openface.csv", index=False)
    events = aupt.segment(path).events
    assert events.loc[:, "start_frame":"end_frame"].to_numpy().tolist() == [[21, 30, 60, 74]]
    table.rename(columns={"AU12_r": "AU12"}).to_csv(path, index=False)
    with pytest.raises(aupt.InputError, match=r"openface\.csv: py-feat does not store"):
        aupt.segment(path)


FRAMES = np.zeros((2, 8, 8, 3), np.uint8)


@pytest.mark.parametrize(
    ("function", "arguments", "options", "message"),
    [
        ("predict", [FRAMES], {}, "needs its frame rate"),
        ("predict", [FRAMES / 255], {"fps": 25}, "uint8"),
        ("predict", [FRAMES[0]], {"fps": 25}, r"\(T, H, W, 3\)"),
        ("predict", [None], {}, "video cannot be None"),
        ("predict", [CLIP], {"threshold": "high"}, "threshold cannot be 'high'"),
        ("predict", [CLIP], {"faces": 1.5}, "faces cannot be 1.5"),
        ("predict", [CLIP], {"face": "middle"}, "'left' or 'right'"),
        ("predict", [CLIP], {"neutral": (2, 1)}, "a later end"),
        ("predict", [CLIP], {"neutral": "2-1"}, "ends before"),
        ("predict", [CLIP], {"aus": [12.5]}, r"12\.5"),
        ("predict", [CLIP], {"model": 3}, "model cannot be 3"),
        ("predict_files", [[]], {}, "at least one"),
        ("predict_files", [CLIP], {"shard": (0, 2)}, "shard cannot be"),
        ("extract", [CLIP], {"overrides": "features=lbp"}, "overrides cannot be .* a list"),
        ("load_features", ["a.h5"], {"window": "wide"}, "window cannot be"),
        ("compare", ["a", "b"], {"fps": 0}, "above 0"),
        ("summarize", [3], {}, "folder cannot be 3"),
        ("train", [MANIFEST], {"overrides": "x=1"}, r"it should be a list, as \['x=1'\]$"),
        ("train", [MANIFEST], {"overrides": ["windw=3"]}, "did you mean window"),
        ("train", [ManifestModule(MANIFEST)], {"overrides": ["data=mmi"]}, "how to read a path"),
        ("train", [ManifestModule(MANIFEST, augment=True)], {}, "do not augment"),
        ("train", [ManifestModule(MANIFEST, window=21)], {}, "window=21"),
        ("evaluate", [ManifestModule(MANIFEST, folds=2)], {"overrides": ["folds=3"]}, "has 2"),
        ("evaluate", [ManifestModule(MANIFEST, seed=2)], {"overrides": ["seed=3"]}, "has 2"),
        ("predict_files", [iter([CLIP, 3])], {}, "inputs cannot be"),
        ("evaluate", [MANIFEST], {"model": "starter", "test": MANIFEST}, "trains nothing"),
    ],
)
def test_a_wrong_argument_is_a_usage_error(
    tmp_path, monkeypatch, function, arguments, options, message
):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(aupt.UsageError, match=message):
        getattr(aupt, function)(*arguments, **options)
    assert not any(tmp_path.iterdir())


def test_inputs_may_be_any_iterable(tmp_path):
    table = pd.DataFrame({"frame": [1, 2], "timestamp": [0, 1], "AU12_r": 0})
    table.to_csv(tmp_path / "a.csv", index=False)
    for inputs in (tmp_path.glob("*.csv"), pd.Series([str(tmp_path / "a.csv")])):
        assert aupt.segment_files(inputs, tmp_path / "out")["video"].tolist() == ["a"]


@pytest.mark.parametrize("name", [name for name in aupt.__all__ if name.islower()])
def test_a_functions_docstring_explains_each_argument(name):
    function = getattr(aupt, name)
    for word in ("Returns", "Raises", "Example", *inspect.signature(function).parameters):
        assert f"{word}:" in function.__doc__
