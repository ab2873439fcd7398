"""Read the Face Research Lab London Set: photographs, each with 189 points in WebMorph's order."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

POINTS = 189
# Groups of points. "Right" is the person's, so on the picture's left.
PUPILS = {"R": 0, "L": 1}
IRISES = {"R": range(2, 10), "L": range(10, 18)}
UPPER_LIDS = {"R": (18, 19, 20, 21, 22), "L": (23, 24, 25, 26, 27)}
LOWER_LIDS = {"R": (18, 28, 29, 30, 22), "L": (23, 31, 32, 33, 27)}
JAW = (
    109,
    185,
    110,
    186,
    111,
    125,
    126,
    127,
    128,
    129,
    130,
    131,
    132,
    133,
    114,
    188,
    113,
    187,
    112,
)
CHIN = 129


@dataclass(frozen=True)
class Portrait:
    image: Image.Image  # square
    points: np.ndarray  # (189, 2) pixels

    def pupil_offset(self) -> np.ndarray:
        """How far outwards and up, in pixels, a pupil lies from between its eye's corners."""
        left, right = (
            self.points[PUPILS[side]] - self.points[list(UPPER_LIDS[side][::4])].mean(0)
            for side in "LR"
        )
        return (left * (1, -1) - right) / 2


def list_portraits(repository: Path) -> dict[int, tuple[Path, str, str]]:
    """Each person's neutral photograph, group and sex, by their number."""
    with (repository / "data-raw" / "london_info.csv").open(encoding="utf-8") as file:
        people = {int(row["face_id"]): row for row in csv.DictReader(file)}
    found = {int(p.name[:3]): p for p in (repository / "inst" / "neutral_front").glob("[0-9]*.jpg")}
    return {
        number: (path, people[number]["face_eth"], people[number]["face_gender"][0].upper())
        for number, path in found.items()
    }


def read_portrait(path: Path) -> Portrait:
    points = np.loadtxt(path.with_suffix(".tem"), skiprows=1, max_rows=POINTS)
    with Image.open(path) as image:
        return Portrait(image.convert("RGB"), points)
