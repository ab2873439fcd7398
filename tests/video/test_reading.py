import wave
from fractions import Fraction

import av
import numpy as np
import pytest

from aupt.errors import InputError, UsageError
from aupt.video import find_videos, open_video
from tests.media import greys, write_image, write_video


def brightness(video):
    return [frame.image.mean() for frame in video]


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("clip.mp4", "libx264"),
        ("clip.mkv", "libx264"),
        ("clip.avi", "libx264"),
        ("clip.ts", "libx264"),
        ("clip.h264", "libx264"),
        ("clip.avi", "mpeg4"),
        ("clip.mpg", "mpeg2video"),
    ],
)
def test_frames_come_in_order_with_times_from_zero(tmp_path, name, codec):
    options = {"bf": "2", "b_strategy": "0", "qmax": "3"}
    video = open_video(write_video(tmp_path / name, greys(30), codec=codec, options=options))
    assert [frame.time_s for frame in video] == pytest.approx(np.arange(30) / 25)
    assert video.timestamps() == pytest.approx(np.arange(30) / 25)
    assert brightness(video) == pytest.approx(16 + 4 * np.arange(30), abs=3)
    assert video.start_s() == 0


@pytest.mark.parametrize(
    ("name", "sound_s", "picture_s", "expected"),
    [
        ("late.mp4", 0, 1, 1),
        ("late.mkv", 0, 1, 1),
        ("late.ts", 1.4, 2.4, 1),
        ("usual.mp4", 0, 0, 0),
        ("usual.ts", 1.4, 1.4, 0),
        ("late-sound.mp4", 1, 0, 0),
    ],
)
def test_when_a_player_shows_the_first_picture(tmp_path, name, sound_s, picture_s, expected):
    times = picture_s + np.arange(10) / 25
    video = open_video(write_video(tmp_path / name, greys(10), times=times, sound=(sound_s, 3)))
    # Only MP4 marks the audio encoder's run-up of 21 ms as not to be played.
    assert video.start_s() == pytest.approx(expected, abs=0 if name.endswith("mp4") else 0.022)
    assert video.timestamps() == pytest.approx(np.arange(10) / 25)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv", "clip.avi"])
def test_tags_that_are_not_utf8(tmp_path, name):
    def tag(stream):
        stream.container.metadata["title"] = "Jos?"
        stream.metadata.update(title="Jos?", handler_name="Jos?")

    path = write_video(tmp_path / name, greys(3), configure=tag)
    assert b"Jos?" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Jos?", "José".encode("latin-1")))
    assert len(list(open_video(path))) == 3


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_variable_rate_and_late_start(tmp_path, name):
    times = 3 + np.cumsum(np.random.default_rng(0).choice([0.02, 0.04, 0.2], 20))
    video = open_video(write_video(tmp_path / name, greys(20), times=times))
    assert video.timestamps() == pytest.approx(times - times[0])


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_metadata_is_applied(tmp_path, turns, mirror):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    path = write_video(
        tmp_path / "phone.mp4",
        [stored],
        configure=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirror),
    )
    shown = np.rot90(stored, turns)[:, :: -1 if mirror else 1]
    (frame,) = open_video(path)
    assert np.array_equal(frame.image > 127, shown > 127)


def test_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    (frame,) = open_video(write_video(tmp_path / "wide.mp4", greys(1), configure=widen))
    assert frame.image.shape == (48, 96, 3)


def test_odd_characters_in_a_name(tmp_path):
    path = write_video(tmp_path / "plain.mp4", greys(3)).rename(tmp_path / "José (1) %03d.mp4")
    assert len(list(open_video(path))) == 3


def test_unusable_files_name_their_cause(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video\n" * 50)
    with wave.open(str(tmp_path / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1600))
    causes = {
        "missing.mp4": "no such file",
        "empty.mp4": "is empty",
        "text.mp4": "not a video",
        "sound.wav": "no video stream",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            list(open_video(tmp_path / name))


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
def test_a_cut_off_file_is_not_passed_off_as_whole(tmp_path, name):
    noise = np.random.default_rng(0).integers(0, 255, (100, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / name, noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged"):
        list(open_video(path))


@pytest.mark.parametrize(("count", "tolerance"), [(100, 0), (600, 0.1)])
@pytest.mark.parametrize("live", ["0", "1"])
def test_expected_frames_of_a_browser_recording(tmp_path, count, tolerance, live):
    rng = np.random.default_rng(0)
    times = np.cumsum(rng.integers(15, 52, count)) / 1000
    path = write_video(
        tmp_path / "browser.webm",
        rng.integers(0, 255, (count, 16, 16, 3), np.uint8),
        fps=1000,
        times=times,
        codec="libvpx",
        options={"qmin": "20", "qmax": "20", "crf": "20"},
        container_options={"live": live},
    )
    with av.open(path) as container:
        assert container.streams.video[0].guessed_rate == 1000
        assert (container.duration is None) == (live == "1")
    assert open_video(path).expected_frames() == pytest.approx(count, rel=tolerance, abs=0)


@pytest.mark.parametrize("name", ["clip.mkv", "clip.ts"])
def test_expected_frames_at_a_constant_rate_with_b_frames(tmp_path, name):
    path = write_video(tmp_path / name, greys(300), 30, options={"bf": "5", "b_strategy": "0"})
    assert open_video(path).expected_frames() == 300


def test_a_playlist_opens_no_other_file(tmp_path):
    write_video(tmp_path / "other.mp4", greys(3))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match=r"list\.mp4"):
        list(open_video(tmp_path / "list.mp4"))


def test_frames_are_ordered_by_number_and_gaps_take_time(tmp_path):
    for number, image in zip((8, 9, 10, 12), greys(4), strict=True):
        write_image(tmp_path / f"S01_img{number}.png", image)
    (tmp_path / ".DS_Store").touch()
    (tmp_path / "._S01_img8.png").touch()
    video = open_video(tmp_path, fps=10)
    assert video.timestamps() == pytest.approx([0, 0.1, 0.2, 0.4])
    assert brightness(video) == [16, 20, 24, 28]


def test_folder_problems(tmp_path):
    with pytest.raises(InputError, match="needs its frame rate"):
        list(open_video(tmp_path))
    with pytest.raises(UsageError, match="above 0"):
        open_video(tmp_path, fps=0)
    with pytest.raises(InputError, match="no numbered images"):
        list(open_video(tmp_path, fps=25))
    for name in ("left1.png", "right1.png"):
        write_image(tmp_path / name, greys(1)[0])
    with pytest.raises(InputError, match="both frame 1"):
        list(open_video(tmp_path, fps=25))


def test_finding_is_recursive_and_skips_hidden_files(tmp_path):
    for name in ("b.MOV", "._b.MOV", "notes.txt", "day 1/a.mp4", ".trash/c.mp4", "seq/1.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    videos = [tmp_path / "b.MOV", tmp_path / "day 1/a.mp4"]
    assert list(find_videos(tmp_path)) == videos
    assert list(find_videos(tmp_path, frame_folders=True)) == [*videos, tmp_path / "seq"]


def test_a_last_frame_that_is_held_is_no_sign_of_a_cut(tmp_path):
    with av.open(path := tmp_path / "held.mkv", "w") as container:
        stream = container.add_stream("ffv1", 25)
        stream.codec_context.height, stream.codec_context.width = 48, 64
        for index, image in enumerate(greys(5)):
            for packet in stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")):
                packet.duration = 100 if index == 4 else 1
                container.mux(packet)
    assert len(open_video(path).timestamps()) == 5
