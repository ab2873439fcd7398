import json
import os
import shutil

import numpy as np
import pytest
import torch

import aupt
from aupt.face import FaceTracker
from aupt.features import LPQTOP
from aupt.pipeline.sharding import Shard
from aupt.video.file import VideoFile

SMALL = "features.blocks=[2,2]"


def test_the_demo_clip_from_end_to_end(aupt_cli, demo_track, tmp_path, monkeypatch):
    monkeypatch.setenv("AUPT_CACHE", str(tmp_path / "cache"))
    run = aupt_cli("extract", aupt.DEMO_CLIP, "-o", tmp_path)
    assert run.status == 0
    assert "will take about" in run.err
    features = aupt.load_features(tmp_path / "demo.h5")
    np.testing.assert_array_equal(features.time_s, demo_track.time_s)
    np.testing.assert_array_equal(features[60:70], LPQTOP()(demo_track.faces[50:80])[10:20])
    assert json.loads((tmp_path / "run.json").read_text())["videos"]["demo"]["tracked"] == 1
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("command", "change"), [("extract", "features=lbp"), ("predict", "--threshold=0.7")]
)
def test_only_what_changed_is_done_again(
    aupt_cli, videos, replayed, tmp_path, monkeypatch, command, change
):
    def run(*more):
        replayed.clear()
        done = aupt_cli(command, videos, "-o", tmp_path / "out", *more)
        assert done.status == 1
        assert done.err.count("error: ") == 1
        assert "broken.mp4: not a video" in done.err
        return len(replayed)

    monkeypatch.setenv("AUPT_CACHE", str(tmp_path / "cache"))
    (videos / "broken.mp4").write_text("no video")
    assert run() == 2
    assert run() == 0
    os.utime(videos / "José.mp4", (0, 0))
    assert run() == 1
    assert run(change) == 2
    assert not list((tmp_path / "out").glob("*broken*"))
    assert not (tmp_path / "cache").exists()


def test_features_and_predictions_share_a_folder(aupt_cli, videos, replayed, contents, tmp_path):
    arguments = (videos / "José.mp4", "-o", out := tmp_path / "out")
    aupt_cli("predict", *arguments)
    predicted = contents(out)
    assert aupt_cli("extract", *arguments).status == 0
    assert predicted.items() < contents(out).items()
    assert (out / "extract.run.json").exists()
    assert "1 done before" in aupt_cli("predict", *arguments).out


def test_shards_add_up_to_the_whole(aupt_cli, videos, replayed, contents, tmp_path):
    aupt_cli("extract", videos, "-o", tmp_path / "whole")
    for index in (2, 1, 0):
        assert (
            aupt_cli("extract", videos, "-o", tmp_path / "parts", "--shard", f"{index}/3").status
            == 0
        )
    assert len(replayed) == 4
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")


@pytest.mark.parametrize("count", [1, 3, 8, 200])
def test_shards_are_disjoint_and_even(count):
    sizes = np.random.default_rng(count).lognormal(10, 1, 100).astype(int).tolist()
    shards = [Shard(index, count).of(range(100), sizes.__getitem__) for index in range(count)]
    assert sorted(item for shard in shards for item in shard) == list(range(100))
    loads = [sum(sizes[item] for item in shard) for shard in shards]
    # No shard would gain from giving its smallest item to the one with least.
    for shard, load in zip(shards, loads, strict=True):
        assert load - min((sizes[item] for item in shard), default=0) <= min(loads)


def test_starting_opens_few_of_many_videos(aupt_cli, tmp_path, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    opened = []
    monkeypatch.setattr(VideoFile, "expected_frames", lambda self: opened.append(self) or 10**9)
    monkeypatch.setattr(FaceTracker, "track", stop)
    for number in range(500):
        (tmp_path / f"{number}.mp4").write_bytes(bytes(number + 1))
    run = aupt_cli(
        "extract", tmp_path, "-o", tmp_path / "out", "trainer.devices=1", "trainer.accelerator=cpu"
    )
    assert len(opened) <= 100
    assert "will not fit" in run.err


def test_a_file_with_an_equals_sign_is_an_input(aupt_cli, videos, replayed, monkeypatch):
    monkeypatch.chdir(videos / "day 2")
    assert aupt_cli("extract", SMALL, "take=2.mp4").status == 0
    assert aupt.load_features("aupt-results/take=2.h5").shape == (32, 3072)


def test_a_users_file_is_not_overwritten(aupt_cli, videos, replayed, tmp_path):
    shutil.copy(__file__, theirs := tmp_path / "José.h5")
    run = aupt_cli("extract", videos, "-o", tmp_path, SMALL)
    assert run.status == 1
    assert "was not written by aupt" in run.err
    assert "1 done, 1 failed" in run.out
    assert theirs.read_text("utf-8").startswith("import")


@pytest.mark.parametrize(
    ("argument", "advice"),
    [
        ("window=7", "aupt.load_features"),
        ("fps=25", "--fps"),
        ("svm.C=1", "extract's settings are"),
        ("features=sift", "choose from"),
        ("trainer.devices=0", "trainer.devices"),
        ("trainer.num_nodes=2", "srun"),
        ("--shard=2/2", "I/N"),
    ],
)
def test_wrong_usage(aupt_cli, tmp_path, argument, advice):
    run = aupt_cli("extract", aupt.DEMO_CLIP, "-o", tmp_path / "out", argument)
    assert run.status == 2
    assert advice in run.err
    assert not (tmp_path / "out").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_a_gpu_agrees_with_the_cpu(aupt_cli, tmp_path):
    for device in ("cpu", "cuda"):
        arguments = ("-o", tmp_path / device, f"trainer.accelerator={device}", "trainer.devices=1")
        assert aupt_cli("extract", aupt.DEMO_CLIP, *arguments).status == 0
    cpu, cuda = (aupt.load_features(tmp_path / device / "demo.h5") for device in ("cpu", "cuda"))
    assert np.abs(cpu[:] - cuda[:]).reshape(-1, 256).sum(1).mean() < 0.1


def test_the_tasks_of_srun_share_the_videos(
    aupt_cli, videos, replayed, contents, tmp_path, monkeypatch
):
    aupt_cli("extract", videos, "-o", tmp_path / "whole", SMALL)
    for name, value in {"STEP_NUM_TASKS": "4", "NNODES": "2"}.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    command = ("extract", videos, "-o", tmp_path / "parts", SMALL, "trainer.num_nodes=2")
    for rank in "3120":
        monkeypatch.setenv("SLURM_PROCID", rank)
        assert aupt_cli(*command, "trainer.devices=2").status == 0
    assert len(replayed) == 4
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    run = aupt_cli(*command, "trainer.devices=4")
    assert (run.status, "4 tasks on 2 nodes" in run.err) == (2, True)


def test_a_new_version_of_aupt_extracts_nothing_again(aupt_cli, videos, replayed, monkeypatch):
    aupt_cli("extract", videos, "-o", videos, SMALL)
    monkeypatch.setattr("aupt.api.extract.__version__", "9")
    assert aupt_cli("extract", videos, "-o", videos, SMALL).out.startswith("2 done before")
