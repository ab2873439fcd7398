import numpy as np
import pytest
from PIL import ExifTags, Image

from aupt.errors import InputError
from aupt.video import file, open_video

COLOURS = np.array([[(200, 30, 30), (30, 200, 30), (30, 30, 200)], [(0, 0, 0), *[(250,) * 3] * 2]])
PICTURE = COLOURS.repeat(32, 0).repeat(32, 1).astype(np.uint8)
# By EXIF orientation, how the upright picture is stored.
STORED = {
    1: PICTURE,
    2: PICTURE[:, ::-1],
    3: PICTURE[::-1, ::-1],
    4: PICTURE[::-1],
    5: PICTURE.swapaxes(0, 1),
    6: np.rot90(PICTURE),
    7: PICTURE[::-1, ::-1].swapaxes(0, 1),
    8: np.rot90(PICTURE, -1),
}


def assert_shows(path, expected):
    (frame,) = open_video(path)
    assert (frame.image.shape, frame.image.dtype) == (expected.shape, np.uint8)
    assert np.abs(frame.image - expected.astype(int)).mean() < 4


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_it_is_turned_upright(tmp_path, suffix):
    for orientation, stored in STORED.items():
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        Image.fromarray(stored).save(path := tmp_path / f"a.{suffix}", exif=exif, quality=95)
        assert_shows(path, PICTURE)


@pytest.mark.parametrize(
    ("mode", "name"), [("P", "a.png"), ("RGBA", "a.png"), ("CMYK", "a.JPG"), ("CMYK", "a.tif")]
)
def test_other_colour_modes_give_rgb(tmp_path, mode, name):
    Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / name)
    assert_shows(tmp_path / name, PICTURE)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("white", [np.uint8(1), np.uint16(257)], ids=["8 bits", "16 bits"])
def test_grey_gives_rgb(tmp_path, suffix, white):
    Image.fromarray(PICTURE[..., 0] * white).save(path := tmp_path / f"a.{suffix}")
    assert_shows(path, PICTURE[..., [0, 0, 0]])


def test_what_cannot_be_read_says_why(tmp_path, monkeypatch):
    Image.fromarray(PICTURE).save(whole := tmp_path / "whole.jpg")
    (tmp_path / "cut.jpg").write_bytes(whole.read_bytes()[:-100])
    (tmp_path / "phone.heic").write_bytes(b"\0\0\0\x18ftypheic")
    (tmp_path / "vast.pgm").write_bytes(b"P5 50000 50000 255 ")
    Image.new("F", (8, 8)).save(tmp_path / "floats.tif")
    Image.new("RGB", (200, 200)).save(tmp_path / "large.png")
    monkeypatch.setattr(file, "MAX_PIXELS", 100 * 100)
    causes = {"cut.jpg": "cut off", "phone.heic": "not a JPEG", "gone.jpg": "no such file"}
    causes |= {"vast.pgm": "larger than", "large.png": "larger than", "floats.tif": "floats;"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            list(open_video(tmp_path / name))
