"""The overlay: a video with a box on each face that was followed, beside its AUs' phases."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from aupt.facs import Phase, describe_au, frame_period
from aupt.formats.results.stored import StoredResult
from aupt.report.colours import COLOURS, INK
from aupt.video import Video

_PICTURE = (1280, 720)
"""Larger frames are scaled down to fit."""
_PANEL, _ROW, _MARGIN, _CHIP = 330, 26, 10, 62
_FACE_COLOURS = ("#1b9e77", "#b0479b", "#4363d8", "#8c6d1f")
_TICKS_A_SECOND = 90_000
# Browsers play H.264 in yuv420p, and with faststart they need not load the whole file first.
_CONTAINER, _CODEC = {"movflags": "faststart"}, {"preset": "veryfast", "crf": "23"}


def write_overlay(path: Path, video: Video, stored: StoredResult, unchecked: Sequence[str]) -> None:
    """Each frame is shown at its own time. There is no sound."""
    height, width = next(iter(video)).image.shape[:2]
    painter = _Painter(stored, unchecked, width, height)
    rate = Fraction(1 / frame_period(stored.time_s)).limit_denominator(1001)
    with av.open(str(path.resolve()), "w", "mp4", options=_CONTAINER) as container:
        stream = container.add_stream("libx264", rate, _CODEC)
        assert isinstance(stream, av.VideoStream)
        stream.codec_context.width, stream.codec_context.height = painter.size
        stream.codec_context.pix_fmt, stream.codec_context.time_base = (
            "yuv420p",
            Fraction(1, _TICKS_A_SECOND),
        )
        for index, frame in enumerate(video):
            picture = av.VideoFrame.from_image(painter.paint(frame.image, index))
            picture.pts = round(frame.time_s * _TICKS_A_SECOND)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())


class _Painter:
    def __init__(
        self, stored: StoredResult, unchecked: Sequence[str], width: int, height: int
    ) -> None:
        self._recorded, self._scale = stored, min(1, _PICTURE[0] / width, _PICTURE[1] / height)
        self._picture = round(width * self._scale), round(height * self._scale)
        self._left = self._picture[0] + _MARGIN
        rows = 1 + sum(1 + len(face.estimates) for face in stored.faces.values())
        sides = self._picture[0] + _PANEL, max(self._picture[1], rows * _ROW + 2 * _MARGIN)
        self.size = sides[0] + sides[0] % 2, sides[1] + sides[1] % 2  # As yuv420p needs.

        self._font = ImageFont.load_default(13)
        self._glyphs = cache(self._rendered)
        self._blank, self._tops = Image.new("RGB", self.size, "white"), {}
        top = _MARGIN + _ROW
        for index, (number, face) in enumerate(stored.faces.items()):
            self._write(self._blank, self._left, top + 6, f"face {number}", _face_colour(index))
            for au in face.estimates:
                self._tops[number, au] = top = top + _ROW
                name = f"{au} {describe_au(au)}{' (unchecked)' * (au in unchecked)}"
                self._write(self._blank, self._left, top, name, INK)
            top += _ROW

    def paint(self, image: np.ndarray, frame: int) -> Image.Image:
        canvas, picture = self._blank.copy(), Image.fromarray(image)
        picture = picture.resize(self._picture, Image.Resampling.BILINEAR, reducing_gap=1)
        for index, (number, face) in enumerate(self._recorded.faces.items()):
            x, y, size = face.boxes[frame] * self._scale
            if size > 0:
                box, colour = (
                    (x - size / 2, y - size / 2, x + size / 2, y + size / 2),
                    _face_colour(index),
                )
                draw = ImageDraw.Draw(picture)
                draw.rectangle(box, outline=colour, width=2)
                draw.rectangle((box[0], box[1] - 17, box[0] + 46, box[1]), colour)
                self._write(picture, box[0] + 4, box[1] - 16, f"face {number}", "white")
            for au, estimate in face.estimates.items():
                phase, top = Phase(estimate.phases[frame]), self._tops[number, au]
                self._show(canvas, top, phase, estimate.score[frame])
        canvas.paste(picture)
        clock = f"frame {frame},  {self._recorded.time_s[frame]:.2f} s"
        ImageDraw.Draw(canvas).text((self._left, _MARGIN), clock, INK, self._font)
        return canvas

    def _show(self, canvas: Image.Image, top: int, phase: Phase, score: float) -> None:
        """The phase in a coloured field, and the score as a bar under the AU's name."""
        draw, right = ImageDraw.Draw(canvas), self.size[0] - _MARGIN
        length = right - _CHIP - _MARGIN - self._left
        draw.rectangle(
            (self._left, top + 17, self._left + length, top + 19), COLOURS[Phase.UNKNOWN]
        )
        if score > 0:
            draw.rectangle((self._left, top + 17, self._left + length * score, top + 19), INK)
        if phase != Phase.NEUTRAL:
            draw.rectangle((right - _CHIP, top, right, top + 19), COLOURS[phase])
            word = "not seen" if phase == Phase.UNKNOWN else phase.name.lower()
            self._write(canvas, right - _CHIP + 5, top + 1, word, INK)

    def _write(self, canvas: Image.Image, x: float, y: float, text: str, colour: str) -> None:
        canvas.paste(colour, (round(x), round(y)), self._glyphs(text))

    def _rendered(self, text: str) -> Image.Image:
        """Setting type is slow, so a text that recurs is set once."""
        mask = Image.new("L", (int(self._font.getlength(text)) + 2, 17))
        ImageDraw.Draw(mask).text((0, 0), text, 255, self._font)
        return mask


def _face_colour(index: int) -> str:
    return _FACE_COLOURS[index % len(_FACE_COLOURS)]
