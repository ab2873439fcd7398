import os
from dataclasses import dataclass

import pytest

from aupt import DEMO_CLIP
from aupt.cli import main
from aupt.video import open_video

# The tests run on all cores at once, so a thread that waits must sleep instead of spinning.
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"


@pytest.fixture
def threads():
    """Sets how many cores aupt sees, for this test. Otherwise it sees all, as for users."""
    import torch

    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def in_process(threads):
    """For a test that watches aupt from within, and so cannot have it work in other processes."""
    threads(1)


@pytest.fixture(scope="session", autouse=True)
def _face_cache(tmp_path_factory):
    """One cache for all tests, so that each clip is tracked once and the user's is left alone."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUPT_CACHE", str(shared / "cache"))
        yield


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def aupt_cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def demo_track():
    """The demo clip's face, tracked once."""
    from aupt.face import FaceTracker, Track

    return Track.concatenate([track for (track,) in FaceTracker().track(open_video(DEMO_CLIP))])
