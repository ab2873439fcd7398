import shutil
from dataclasses import replace
from itertools import islice

import pytest

from aupt.face import FaceTracker
from aupt.video import open_video
from tests.corpus import CORPUS
from tests.media import write_video


@pytest.fixture(scope="session")
def short_videos(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("videos")).joinpath("day 2").mkdir()
    for source, name in [("Black_F_1-1", "José.mp4"), ("White_F_3-1", "day 2/take=2.mp4")]:
        frames = islice(open_video(CORPUS / "videos" / f"{source}.mp4"), 40)
        write_video(folder / name, [frame.image for frame in frames])
    return folder


@pytest.fixture
def videos(short_videos, tmp_path):
    """A folder of two clips of faces, one of them in a subfolder."""
    return shutil.copytree(short_videos, tmp_path / "videos")


@pytest.fixture
def replayed(monkeypatch, demo_track, in_process):
    """The tracker decodes one frame and replays some of the demo's. Lists a number per video."""
    seen = []

    def track(self, frames, faces=1):
        seen.append(int(next(iter(frames)).image.sum()))
        start = seen[-1] % 100
        for first in range(0, 32, 16):
            part = demo_track[start + first : start + first + 16]
            yield (replace(part, time_s=demo_track.time_s[first : first + 16]),)

    monkeypatch.setattr(FaceTracker, "track", track)
    return seen


@pytest.fixture
def contents():
    """Every file below a folder, hidden ones too."""
    return lambda root: {
        path.relative_to(root).as_posix(): path.read_bytes()
        for path in root.rglob("*")
        if path.is_file()
    }
