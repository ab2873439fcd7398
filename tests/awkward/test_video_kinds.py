"""Video as it really comes, from the file to the tables."""

import struct
from fractions import Fraction
from itertools import islice

import av
import numpy as np
import pandas as pd
import pytest

import aupt
from aupt.errors import InputError
from aupt.video import open_video
from tests.media import greys, write_image, write_video

INTERLACED = {"flags": "+ildct+ilme", "qmax": "2"}


@pytest.fixture(scope="module")
def smile():
    """Eight frames of a held smile."""
    return [frame.image for frame in islice(open_video(aupt.DEMO_CLIP), 168, 176)]


@pytest.fixture(scope="module")
def plain(smile, tmp_path_factory):
    return aupt.predict(write_video(tmp_path_factory.mktemp("plain") / "a.mp4", smile)).frames


def stored_as(pixels):
    return lambda stream: setattr(stream.codec_context, "pix_fmt", pixels)


@pytest.mark.parametrize(
    ("pixels", "trim", "fps"), [("yuv420p10le", 0, 240), ("gray", 0, 5), ("yuv444p", 1, 25)]
)
def test_depth_colour_size_and_rate_do_not_move_the_face(smile, plain, tmp_path, pixels, trim, fps):
    images = [image[: len(image) - trim, : image.shape[1] - trim] for image in smile]
    path = write_video(tmp_path / "a.mov", images, fps, configure=stored_as(pixels))
    frames = aupt.predict(path).frames
    assert frames["time_s"].tolist() == pytest.approx(np.arange(8) / fps, abs=1e-3)
    assert frames["AU12_score"].notna().all()
    placement = ["face_x", "face_y", "face_size"]
    assert np.allclose(frames[placement], plain[placement], atol=0.04 * plain["face_size"][0])


def test_a_size_that_changes_midway_under_an_awkward_name(smile, aupt_cli, tmp_path):
    small = [image[::2, ::2] for image in smile[4:]]
    halves = [
        write_video(tmp_path / f"{n}.h264", part, 2) for n, part in enumerate([smile[:4], small])
    ]
    path = tmp_path / "José [1] 100%d.h264"
    path.write_bytes(b"".join(half.read_bytes() for half in halves))
    assert aupt_cli("predict", path, "-o", tmp_path / "ré [a] %s", "--overlay").status == 0
    frames = pd.read_csv(tmp_path / "ré [a] %s" / f"{path.stem}.frames.csv")
    assert frames["time_s"].tolist() == pytest.approx(np.arange(8) / 2)
    assert frames["tracked"].all()
    assert len(open_video(tmp_path / "ré [a] %s" / f"{path.stem}.overlay.mp4").timestamps()) == 8


@pytest.mark.parametrize("stated", [3, 3000])
def test_a_wrong_frame_count_in_the_header(tmp_path, stated):
    path = write_video(tmp_path / "a.avi", greys(10), codec="mpeg4", options={"qmax": "3"})
    content = bytearray(path.read_bytes())
    for header, offset in ((b"avih", 24), (b"strh", 40)):
        struct.pack_into("<I", content, content.index(header) + offset, stated)
    path.write_bytes(content)
    assert open_video(path).expected_frames() == stated
    assert aupt.predict(path).frames["time_s"].tolist() == pytest.approx(np.arange(10) / 25)


@pytest.mark.parametrize(("name", "codec"), [("a.mpg", "mpeg2video"), ("a.ts", "libx264")])
def test_interlaced_video_has_a_frame_per_frame_and_no_comb(tmp_path, name, codec):
    count = 6
    fields = np.zeros((2 * count, 64, 192, 3), np.uint8)
    for moment, field in enumerate(fields):
        field[:, 12 * moment : 12 * moment + 12] = 200
    woven = fields[::2].copy()
    woven[:, ::2] = fields[1::2, ::2]  # The bottom field comes first.
    path = write_video(tmp_path / name, woven, codec=codec, options=INTERLACED)
    frames = list(open_video(path))
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(count) / 25)
    assert np.array_equal([frame.image > 100 for frame in frames], fields[::2] > 100)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_lost_packet_costs_the_frames_up_to_the_next_key_frame(tmp_path, codec):
    texture = np.random.default_rng(0).integers(0, 255, (30, 48, 64, 1), np.uint8) // 8 + 100
    options = {"g": "10", "bf": "0", "qmax": "4", "sc_threshold": "1000000000"}
    if codec == "libx264":
        options = {"x264-params": "keyint=10:scenecut=0:bframes=0:qp=10"}
    path = write_video(tmp_path / "a.ts", texture.repeat(3, 3), codec=codec, options=options)
    whole = list(open_video(path))
    with av.open(path) as container:
        lost = [packet.pos for packet in container.demux()][14] + 2 * 188
    path.write_bytes((content := path.read_bytes())[:lost] + content[lost + 188 :])

    frames = list(open_video(path))
    damaged = [number for number, frame in enumerate(frames) if frame.damaged]
    assert 10 < damaged[0] <= 14
    assert damaged == list(range(damaged[0], 20))
    for frame, original in zip(frames, whole, strict=True):
        assert np.array_equal(frame.image, original.image * (not frame.damaged))
    assert "damaged, first at 0." in aupt.predict(path).notes[-1]


def test_frames_past_the_limit_are_refused(tmp_path, monkeypatch):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3)

    monkeypatch.setattr("aupt.video.file.MAX_PIXELS", 2 * 48 * 64)
    parts = [
        write_video(tmp_path / f"{side}.ts", greys(30, side, side)).read_bytes()
        for side in (48, 96)
    ]
    (tmp_path / "grows.ts").write_bytes(b"".join(parts))
    write_video(tmp_path / "wide.mp4", greys(1), configure=widen)
    write_video(tmp_path / "large.mp4", greys(1, 96, 96))
    write_image(tmp_path / "large.png", greys(1, 96, 96)[0])
    for name in ("large.mp4", "large.png", "wide.mp4"):
        with pytest.raises(InputError, match="frames larger than"):
            list(open_video(tmp_path / name))
    with pytest.raises(InputError, match=r"grows\.ts"):
        list(open_video(tmp_path / "grows.ts"))
