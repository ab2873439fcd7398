import errno
import shutil
import signal
import sys

import numpy as np
import pytest

from aupt.data import decoding, extraction
from aupt.data.extraction import Work, run_on_devices
from aupt.errors import InputError, UsageError
from aupt.formats.clip import Clip
from aupt.pipeline.layout import Layout, lay_out
from aupt.video import open_video
from tests.media import greys, write_video


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("processes", "start"), [(2, "spawn"), (3, "fork")])
def test_processes_do_two_videos_as_one_does(
    aupt_cli, videos, contents, tmp_path, monkeypatch, processes, start
):
    if start == "fork":  # It spares each process the seconds of its imports.
        if sys.platform != "linux":
            pytest.skip("forks")
        strategy = extraction.DDPStrategy
        monkeypatch.setattr(
            extraction, "DDPStrategy", lambda **given: strategy(**given | {"start_method": start})
        )
    # As in the task of a job array, which is not one of srun's.
    monkeypatch.setenv("SLURM_NTASKS", "1")
    for devices in (1, processes):
        settings = ("trainer.accelerator=cpu", f"trainer.devices={devices}")
        run = aupt_cli("extract", videos, "-o", tmp_path / str(devices), *settings)
        # Each process reports every video that it wrote.
        assert (run.status, run.out[:7]) == (0, "2 done.")
    assert contents(tmp_path / str(processes)) == contents(tmp_path / "1")


def run_one_process(worker):
    clips = [Clip(name, open_video(name)) for name in "abc"]
    work = Work(clips, lambda clips, rank, count: clips, lambda device: worker)
    return run_on_devices(work, Layout("cpu", 1), lambda steps: None)


def test_a_full_disk_ends_a_share():
    full = OSError(errno.ENOSPC, "No space left on device")

    def worker(clip, frames, advance):
        if clip.name == "b":
            raise full
        return clip.name

    assert run_one_process(worker) == ["a", full]


def test_ctrl_c_stays_ctrl_c_and_works_again():
    def worker(*_):
        raise KeyboardInterrupt

    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    with pytest.raises(KeyboardInterrupt):
        run_one_process(worker)
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]


def test_decoding_ahead_gives_each_video_its_own_frames(tmp_path, monkeypatch):
    # In this process, which spares a second import of torch.
    loader = decoding.DataLoader
    monkeypatch.setattr(decoding, "DataLoader", lambda data, **_: loader(data, batch_size=None))
    paths = [write_video(tmp_path / f"{n}.mp4", greys(n)) for n in (13, 6)]
    videos = [open_video(path) for path in (paths[0], shutil.copy(__file__, tmp_path), paths[1])]
    decoder = decoding.Decoder(videos, pin_memory=False)
    next(decoder.frames(0))
    with pytest.raises(InputError, match="not a video"):
        list(decoder.frames(1))
    for got, expected in zip(decoder.frames(2), videos[2], strict=True):
        assert got.time_s == expected.time_s
        np.testing.assert_array_equal(got.image, expected.image)


def test_srun_decides_the_layout(monkeypatch):
    variables = {"STEP_NUM_TASKS": 8, "NNODES": 2, "NTASKS_PER_NODE": 4, "PROCID": 5}
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert lay_out("cpu", "auto", 2) == lay_out("cpu", 4, 2) == Layout("cpu", 4, 2, rank=5)
    for devices, nodes in [("auto", 1), (2, 2), (8, 1)]:
        with pytest.raises(UsageError, match="8 tasks on 2 nodes"):
            lay_out("cpu", devices, nodes)
