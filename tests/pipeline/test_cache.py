import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from filelock import FileLock

from aupt.errors import UsageError
from aupt.face import Track, TrackingSettings
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.cache_folder import cache_folder, entries, open_cache_folder
from aupt.video import open_video
from aupt.video.file import VideoFile

ENTRY_GB = 10 * 58_100 / 1e9
KEY = "0" * 32


class Tracker:
    """Replays ten frames, and lists the videos that it was asked for."""

    def __init__(self, track):
        self.replay, self.tracked = track, []

    def track(self, video, faces):
        self.tracked.append(video.path.stem)
        yield from ((self.replay[:4],) * faces, (self.replay[4:10],) * faces)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUPT_CACHE", str(tmp_path))


@pytest.fixture
def tracker(demo_track, monkeypatch):
    monkeypatch.setattr(FaceCache, "tracker", tracker := Tracker(demo_track))
    monkeypatch.setattr(VideoFile, "expected_frames", lambda video: 10)
    return tracker


@pytest.fixture
def video(tmp_path):
    def make(name, content=None):
        if not (path := tmp_path / f"{name}.mp4").exists():
            path.write_text(content or name)
        return open_video(path)

    return make


@pytest.fixture
def job(tracker, video):
    """Reads videos as training does, several times each, and says which had to be tracked."""

    def run(names):
        cache, tracker.tracked = FaceCache(TrackingSettings()), []
        for name in names * 2:
            list(cache.track(video(name)))
        return "".join(tracker.tracked)

    return run


def test_it_gives_what_the_tracker_did(tracker, video, demo_track):
    cache = FaceCache(TrackingSettings())
    for _ in range(2):
        track = Track.concatenate([first for (first,) in cache.track(video("a"))])
        assert torch.equal(track.faces, demo_track.faces[:10])
        assert torch.equal(track.landmarks, demo_track.landmarks[:10])
        assert torch.equal(track.embeddings, demo_track.embeddings[:10])
    assert cache.timestamps(video("a")).tolist() == demo_track.time_s[:10].tolist()
    assert tracker.tracked == ["a"]


def test_the_key_is_content_and_settings(tracker, video):
    list(FaceCache(TrackingSettings()).track(video("a")))
    list(FaceCache(TrackingSettings()).track(video("copy", content="a")))
    assert tracker.tracked == ["a"]
    list(FaceCache(TrackingSettings()).track(video("a"), faces=2))
    list(FaceCache(TrackingSettings(smoothing=0)).track(video("a")))
    assert tracker.tracked == ["a"] * 3


def test_jobs_at_once_track_once(tracker, video):
    clip = video("a")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: list(FaceCache(TrackingSettings()).track(clip)), range(4)))
    assert tracker.tracked == ["a"]


def test_the_least_recently_used_go_first(job, monkeypatch):
    monkeypatch.setenv("AUPT_CACHE_GB", str(3 * ENTRY_GB))
    assert [job(name) for name in "abcad"] == ["a", "b", "c", "", "d"]
    assert len(entries(cache_folder())) == 3
    assert [job("acd"), job("b")] == ["", "b"]


def test_a_corpus_larger_than_the_limit_is_tracked_once(job, monkeypatch):
    monkeypatch.setenv("AUPT_CACHE_GB", str(2 * ENTRY_GB))
    assert job("abcd") == "abcd"
    assert job("e") == "e"
    assert len(entries(cache_folder())) == 2


def test_what_a_job_has_checked_stays_until_it_is_read(job, tracker, video, monkeypatch):
    job("ab")
    monkeypatch.setenv("AUPT_CACHE_GB", "0")
    cache = FaceCache(TrackingSettings())
    cache.timestamps(video("b"))
    for name in "cb":
        list(cache.track(video(name)))
    assert tracker.tracked == ["a", "b", "c"]


def test_a_draft_goes_unless_it_is_being_written(job):
    (draft := open_cache_folder() / f".{KEY}.part.faces").write_bytes(b"half")
    with FileLock(draft.with_name(f"{KEY}.lock")):
        job("a")
        assert draft.exists()
    job("a")
    assert not draft.exists()


@pytest.mark.skipif(os.name != "posix", reason="Windows has other permissions")
def test_only_its_owner_may_read_it(job, tmp_path):
    tmp_path.chmod(0o755)
    job("a")
    assert cache_folder().stat().st_mode & 0o777 == 0o700
    assert tmp_path.stat().st_mode & 0o777 == 0o755


@pytest.mark.parametrize("text", ["lots", "-1", "nan"])
def test_a_wrong_limit(tracker, monkeypatch, text):
    monkeypatch.setenv("AUPT_CACHE_GB", text)
    with pytest.raises(UsageError, match="AUPT_CACHE_GB"):
        FaceCache(TrackingSettings())


def test_the_command_shows_it_and_clears_only_its_own_files(job, aupt_cli, tmp_path):
    assert "Videos:  0" in aupt_cli("cache").out
    assert aupt_cli("cache", "--clear").status == 0
    assert not cache_folder().exists()
    job("ab")
    theirs = {cache_folder() / name for name in ("my.faces", "my.lock", f"{KEY}.txt")}
    for path in (*theirs, neighbour := tmp_path / f"{KEY}.faces"):
        path.write_text("mine")
    assert "Videos:  2" in aupt_cli("cache").out
    assert "Deleted 1.2 MB" in aupt_cli("cache", "--clear").out
    assert set(cache_folder().iterdir()) == theirs
    assert neighbour.exists()


def test_the_command_needs_no_torch():
    code = "import sys, aupt.cli; sys.modules['torch'] = None; aupt.cli.main(['cache', '--clear'])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
