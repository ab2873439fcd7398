"""A jump into a video gives the frame, and the sound, that playing it from its start would."""

from itertools import islice

import numpy as np
import pytest

from aupt.video import open_video, seeking
from aupt.video.seeking import SeekableVideo
from aupt.video.sound import RATE, has_sound, read_sound
from tests.footage import number_of, numbered, uneven_times, write_numbered
from tests.media import write_image

COUNT = 150
OPEN_GOP = {"x264-params": "open-gop=1:scenecut=0:b-adapt=0:bframes=3"}
KINDS = {
    "uneven.mp4": {"codec": "libx264", "options": OPEN_GOP, "times": uneven_times(COUNT)},
    "late.mkv": {"codec": "libx264", "sound": "aac", "delay": 10},
    "old.avi": {"codec": "mpeg4", "options": {"bf": "2"}, "sound": "pcm_s16le"},
    "dvd.mpg": {"codec": "mpeg2video", "options": {"bf": "2"}, "sound": "mp2"},
    "camera.ts": {"codec": "libx264", "options": OPEN_GOP, "sound": "aac"},
}


def first_beep_s(video, from_s):
    blocks = read_sound(video.video, video.time_s, round(from_s * RATE))
    return from_s + np.argmax(np.abs(np.concatenate(list(islice(blocks, 120)))) > 4000) / RATE


def seekable(path, fps=None):
    video = open_video(path, fps)
    return SeekableVideo(video, video.timestamps().round(4))


def assert_exact(video, frames):
    for first in frames:
        shown = [number_of(image) for image in islice(video.images(first), 2)]
        assert shown == list(range(COUNT))[first : first + 2]


@pytest.mark.parametrize("name", KINDS)
def test_jumps_are_exact_and_the_sound_is_in_step(name, tmp_path, monkeypatch):
    kind, decoded = KINDS[name], []
    video = seekable(write_numbered(tmp_path / name, range(COUNT), beeps=[1, 4], **kind))
    assert_exact(video, [0, 1, *range(82, 98), COUNT - 1])

    def counted(packets, decode=seeking._decoded):
        return (decoded.append(1) or frame for frame in decode(packets))

    monkeypatch.setattr(seeking, "_decoded", counted)
    assert_exact(video, [COUNT - 1])
    assert len(decoded) < COUNT / 2

    assert has_sound(video.video) == ("sound" in kind)
    for from_s, beep_s in ((0, 1), (3, 4)) if "sound" in kind else ():
        expected = beep_s - kind.get("delay", 0) / 25
        assert first_beep_s(video, from_s) == pytest.approx(expected, abs=0.015)


def test_joined_recordings_whose_clock_starts_again(tmp_path):
    halves = [
        write_numbered(tmp_path / "half.mpg", half, **KINDS["dvd.mpg"], beeps=[1]).read_bytes()
        for half in (range(75), range(75, COUNT))
    ]
    (tmp_path / "both.mpg").write_bytes(b"".join(halves))
    assert_exact(video := seekable(tmp_path / "both.mpg"), [30, *range(73, 78), 105, COUNT - 1])
    assert first_beep_s(video, 3) == pytest.approx(4, abs=0.04)


def test_times_that_another_program_made_up_do_not_mislead(tmp_path):
    video = open_video(write_numbered(tmp_path / "at25.mp4", range(COUNT), "libx264", OPEN_GOP))
    assert_exact(SeekableVideo(video, np.arange(COUNT) / 50, has_own_times=False), [50, 121])


def test_a_stream_without_timestamps(tmp_path):
    assert_exact(seekable(write_numbered(tmp_path / "raw.h264", range(COUNT), "libx264")), [100])


def test_a_folder_of_frames_with_gaps_in_its_numbers(tmp_path):
    for number in range(4):
        write_image(tmp_path / f"{number**2}.png", numbered(number))
    assert [number_of(image) for image in seekable(tmp_path, 25).images(2)] == [2, 3]
