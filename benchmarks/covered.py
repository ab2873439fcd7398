"""Coverings for real footage. They share no code or shape with those that aupt learned from."""

from collections.abc import Callable

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

_SIDE = 400
"""A covering is drawn on a square of this side, on which the eyes lie at (150, 150), (250, 150)."""

Drawing = Callable[[Image.Image, Image.Image], None]
"""Draws on a transparent square. The second argument shows the face in the same place."""


def _book(sheet: Image.Image, face: Image.Image) -> None:
    draw = ImageDraw.Draw(sheet)
    draw.polygon([(70, 205), (330, 190), (350, 399), (60, 399)], "#8a2c22")
    draw.multiline_text((120, 225), "ATLAS OF\nTHE SEAS", "#e8d9a0", font_size=34)


def _caption(sheet: Image.Image, face: Image.Image) -> None:
    draw = ImageDraw.Draw(sheet)
    draw.rectangle((0, 222, 399, 292), "#101418")
    draw.text((15, 238), "and that is why we said so", "white", font_size=31)


def _sleeve(sheet: Image.Image, face: Image.Image) -> None:
    """Whatever lies below the chin, mostly the person's own collar and clothes, pulled up."""
    _paste(sheet, face.crop((100, 335, 300, 385)), (90, 205, 310, 330))


def _skin(sheet: Image.Image, face: Image.Image) -> None:
    """The person's own forehead, as like the back of a hand as anything in the picture."""
    _paste(sheet, face.crop((165, 80, 235, 115)), (125, 212, 290, 320))


def _forearm(sheet: Image.Image, face: Image.Image) -> None:
    _paste(sheet, face.crop((170, 80, 230, 110)), (40, 103, 360, 178))


def _visor(sheet: Image.Image, face: Image.Image) -> None:
    """Mirrored goggles, which show the room."""
    _paste(sheet, face.crop((0, 0, 90, 300)).rotate(90, expand=True), (105, 130, 295, 182))


def _cap(sheet: Image.Image, face: Image.Image) -> None:
    draw = ImageDraw.Draw(sheet)
    draw.pieslice((85, 10, 315, 264), 180, 360, "#36507a")
    for x in range(95, 310, 9):
        draw.line((x, 100, x, 136), "#243757", 3)


def _patch(sheet: Image.Image, face: Image.Image) -> None:
    draw = ImageDraw.Draw(sheet)
    draw.line((100, 175, 290, 90), "#e6e0d2", 7)
    draw.regular_polygon((150, 155, 40), 6, fill="#e6e0d2")


def _paste(sheet: Image.Image, piece: Image.Image, box: tuple[int, int, int, int]) -> None:
    outline = Image.new("L", size := (box[2] - box[0], box[3] - box[1]))
    ImageDraw.Draw(outline).rounded_rectangle((3, 3, size[0] - 4, size[1] - 4), 24, 255)
    piece = piece.resize(size)
    piece.putalpha(outline.filter(ImageFilter.GaussianBlur(1.5)))
    sheet.paste(piece, box)


COVERINGS: dict[str, tuple[Drawing, tuple[str, ...]]] = {
    "book": (_book, ("nose", "mouth")),
    "caption": (_caption, ("mouth",)),
    "sleeve": (_sleeve, ("mouth",)),
    "own skin": (_skin, ("mouth",)),
    "forearm": (_forearm, ("brows", "eyes")),
    "visor": (_visor, ("eyes",)),
    "cap": (_cap, ("brows",)),
    "eye patch": (_patch, ("eyes",)),
}
"""How each is drawn, and the parts of the face that it hides."""


def covered(image: np.ndarray, landmarks: np.ndarray, draw: Drawing) -> np.ndarray:
    """Return the image with a covering that follows the eyes, and is stretched to fit the mouth."""
    anchors = [landmarks[list(group), :2].mean(0) for group in ((33, 133), (362, 263), (13, 14))]
    drawn = np.array([(150, 150, 1), (250, 150, 1), (200, 258, 1)])
    to_image = np.linalg.solve(drawn, np.column_stack([anchors, np.ones(3)])).T
    picture, smooth = Image.fromarray(image), Image.Resampling.BILINEAR
    face = picture.transform(
        (_SIDE, _SIDE), Image.Transform.AFFINE, to_image[:2].ravel().tolist(), smooth
    )
    draw(sheet := Image.new("RGBA", face.size), face)
    to_sheet = np.linalg.inv(to_image)[:2].ravel().tolist()
    sheet = sheet.transform(picture.size, Image.Transform.AFFINE, to_sheet, smooth)
    picture.paste(sheet, mask=sheet)
    return np.asarray(picture)
