"""However a job is divided under Slurm, each video is done exactly once."""

import shutil

import numpy as np
import pytest

from aupt.pipeline.sharding import Share
from tests.media import write_video


@pytest.mark.parametrize(
    ("jobs", "tasks", "shard"),
    [
        (4, 1, lambda job, rank: f"{job}/4"),
        (1, 4, lambda job, rank: "0/1"),
        (1, 4, lambda job, rank: f"{rank}/4"),
        (3, 3, lambda job, rank: f"{job}/3"),
        (3, 2, lambda job, rank: f"{2 * job + rank}/6"),
    ],
)
def test_every_item_is_dealt_once(monkeypatch, jobs, tasks, shard):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", str(tasks))
    if jobs > 1:
        monkeypatch.setenv("SLURM_ARRAY_TASK_COUNT", str(jobs))
    dealt = []
    for job, rank in np.ndindex(jobs, tasks):
        monkeypatch.setenv("SLURM_PROCID", str(rank))
        own = Share.current(shard(job, rank)).of(range(30))
        assert own
        dealt += own
    assert sorted(dealt) == list(range(30))


@pytest.mark.parametrize(("command", "files"), [("extract", "*.h5"), ("predict", "*.frames.csv")])
@pytest.mark.parametrize(("is_array", "expected"), [(False, 2), (True, 1)])
def test_both_commands_take_the_same_share(
    aupt_cli, in_process, tmp_path, monkeypatch, command, files, is_array, expected
):
    (videos := tmp_path / "videos").mkdir()
    write_video(videos / "a.mp4", np.zeros((2, 32, 32, 3), np.uint8))
    for name in "bcd":
        shutil.copy(videos / "a.mp4", videos / f"{name}.mp4")
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "1")
    if is_array:
        monkeypatch.setenv("SLURM_ARRAY_TASK_COUNT", "2")
    assert aupt_cli(command, videos, "-o", tmp_path / "out", "--shard", "1/2").status == 0
    assert len(list((tmp_path / "out").glob(files))) == expected
