"""Whatever stops a run, it leaves only whole files, and the next ends as an undisturbed one."""

import errno
import itertools
import multiprocessing
import os
import signal
import sys
from pathlib import Path

import pytest

from aupt.face import FaceTracker
from aupt.report.result import Result

posix = pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits the size of files")


@pytest.fixture(params=["extract", "predict"])
def command(request, aupt_cli, videos, replayed, monkeypatch):
    class Picture:  # Drawing would take most of these tests' time.
        def savefig(self, path, **_):
            path.write_bytes(b"picture")

    monkeypatch.setattr(Result, "plot", lambda self: Picture())
    return lambda output: aupt_cli(request.param, videos, "-o", output)


@pytest.fixture
def recover(command, contents, tmp_path):
    assert command(tmp_path / "undisturbed").status == 0
    expected = contents(tmp_path / "undisturbed")

    def check(output):
        left = contents(output).items()
        assert all(expected[name] == data for name, data in left if "/." not in f"/{name}")
        assert command(output).status == 0
        assert contents(output) == expected

    return check


@posix
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_kill_9(command, recover, tmp_path):
    def run(output, moment):
        moments, replace, track = itertools.count(), Path.replace, FaceTracker.track

        def pass_by(value):
            if next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)
            return value

        Path.replace = lambda self, target: replace(pass_by(self), target)
        FaceTracker.track = lambda *arguments: map(pass_by, track(*arguments))
        command(output)

    # While tracking, before a result gets its name, and just after.
    for moment in (1, 3, 4):
        output = tmp_path / str(moment)
        process = multiprocessing.get_context("fork").Process(target=run, args=(output, moment))
        process.start()
        process.join(60)
        assert process.exitcode == -signal.SIGKILL
        recover(output)


@posix
@pytest.mark.parametrize("limit", [100, 2000])
def test_a_full_disk(command, recover, tmp_path, limit):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, before[1]))
    try:
        run = command(output := tmp_path / "out")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert run.status == 1
    assert f"error: {output}" in run.err
    assert "file too large" in run.err
    assert not list(output.rglob("*.part*"))
    recover(output)


def test_ctrl_c(command, recover, tmp_path, monkeypatch):
    def interrupted(*arguments, track=FaceTracker.track):
        yield next(track(*arguments))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(FaceTracker, "track", interrupted)
        run = command(output := tmp_path / "out")
    assert run.status == 130
    assert "Interrupted" in run.err
    assert not list(output.rglob("*.part*"))
    recover(output)


def test_an_unwritable_folder_is_found_before_the_work(command, replayed, tmp_path, monkeypatch):
    def refuse(*_, **__):  # Permissions do not bind the root user, as whom tests often run.
        raise PermissionError(errno.EACCES, "Permission denied")

    monkeypatch.setattr(Path, "touch", refuse)
    run = command(tmp_path / "out")
    assert (run.status, run.err) == (1, f"error: {tmp_path / 'out'}: permission denied\n")
    assert not replayed
