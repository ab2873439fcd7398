"""MPEG-TS states no length, so a cut has to be found in the packets at its end."""

import av
import numpy as np
import pytest

from aupt.errors import InputError
from aupt.video import open_video
from tests.media import write_video

NOISE = np.random.default_rng(0).integers(100, 164, (20, 48, 64, 1), np.uint8).repeat(3, 3)
OPTIONS = {
    "libx264": {"crf": "18"},
    "mpeg2video": {"qmax": "4", "bf": "2"},
    "libx265": {"crf": "18", "x265-params": "log-level=none"},
}
STRIDES = {"a.ts": 188, "a.m2ts": 192}
each_container = pytest.mark.parametrize("name", STRIDES)


def record(path, codec="libx264", **muxer):
    options = OPTIONS[codec]
    return write_video(
        path, NOISE, codec=codec, options=options, sound=(0, 0.8), container_options=muxer
    )


def start_of_a_late_packet(path, kind):
    """Where FFmpeg finds a picture, or sound, that spans several transport packets."""
    with av.open(path) as container:
        return [p.pos for p in container.demux(**{kind: 0}) if p.pos and p.size > 188][-2]


def assert_cut_off(path, length):
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="cut off"):
        list(open_video(path))


@each_container
@pytest.mark.parametrize("codec", OPTIONS)
@pytest.mark.parametrize("no_lengths", ["0", "1"])
def test_a_whole_file_is_read(tmp_path, name, codec, no_lengths):
    path = record(tmp_path / name, codec, omit_video_pes_length=no_lengths)
    assert [frame.damaged for frame in open_video(path)] == [False] * 20


@pytest.mark.parametrize(
    "change",
    [
        lambda whole: whole + bytes(100),
        lambda whole: bytes(100) + whole,
        lambda whole: b"".join(whole[i : i + 188] + bytes(16) for i in range(0, len(whole), 188)),
    ],
    ids=["padded", "with a header", "with parity bytes"],
)
def test_other_bytes_around_the_packets_are_no_cut(tmp_path, change):
    path = record(tmp_path / "a.ts")
    path.write_bytes(change(path.read_bytes()))
    assert len(open_video(path).timestamps()) == 20


def test_a_stream_number_that_looks_like_the_sync_byte_is_no_cut(tmp_path):
    path = write_video(tmp_path / "a.ts", NOISE, container_options={"mpegts_start_pid": "0x147"})
    assert len(open_video(path).timestamps()) == 20


@each_container
@pytest.mark.parametrize("kept", [5, 100, 187])
def test_a_cut_inside_a_transport_packet(tmp_path, name, kept):
    path = record(tmp_path / name, "libx265")  # Its decoder notices nothing.
    assert_cut_off(path, 60 * STRIDES[name] + kept)


@each_container
@pytest.mark.parametrize(
    ("codec", "kind", "no_lengths"),
    [
        ("libx264", "video", "1"),
        ("mpeg2video", "video", "1"),
        ("libx265", "video", "0"),
        ("libx265", "audio", "1"),
    ],
)
def test_a_cut_between_transport_packets(tmp_path, name, codec, kind, no_lengths):
    path = record(tmp_path / name, codec, omit_video_pes_length=no_lengths)
    start = start_of_a_late_packet(path, kind)
    assert start % STRIDES[name] == 0
    assert_cut_off(path, start + STRIDES[name])


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_packet_lost_shortly_before_the_end_is_no_cut(tmp_path, codec):
    path = write_video(tmp_path / "a.ts", NOISE, codec=codec, options=OPTIONS[codec] | {"bf": "0"})
    with av.open(path) as container:
        lost = [packet.pos for packet in container.demux()][16] + 2 * 188
    path.write_bytes((whole := path.read_bytes())[:lost] + whole[lost + 188 :])
    damaged = [frame.damaged for frame in open_video(path)]
    assert len(damaged) == 20
    assert not any(damaged[:12])
    assert damaged[16]
