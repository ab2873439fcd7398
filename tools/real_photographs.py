"""Add the London Set's own photographs to a corpus, so that a model also sees real skin and smiles.

The set's makers took a neutral and a smiling photograph of each person. Those two words are the
only labels: what else a smile may involve, such as raised cheeks or parted lips, is left uncoded.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tools.render.__main__ import AUS
from tools.render.corpus import Entry, fold_of, write_table
from tools.render.labels import Label
from tools.render.portrait import list_portraits

COPIES = 6
CODED = {
    "neutral": [au for au in AUS if au != 25],  # A few rest with their lips apart.
    "smiling": [1, 2, 4, 5, 9, 12, 15, 17, 18, 24, 43, 45],
}
LABELS = {"neutral": [], "smiling": [Label("AU12", 0, None, None, 0)]}


def add_photographs(london: Path, folder: Path, exclude_every: int) -> Iterator[Entry]:
    """Write altered copies of both photographs of each person, and yield their manifest rows."""
    for name in ("labels", "photos"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for kind, coded in CODED.items():
        write_table(folder / (labels := f"labels/{kind}.csv"), Label, LABELS[kind])
        aus = " ".join(f"AU{au}" for au in coded)
        for number, (_, group, sex) in list_portraits(london).items():
            if number % exclude_every == 0:
                continue
            (path,) = london.glob(f"inst/{kind}_front/{number:03}_*.jpg")
            person, rng = f"London_{number:03}", np.random.default_rng((number, len(coded)))
            original = Image.open(path).convert("RGB").reduce(2)
            for copy in range(COPIES):
                file = f"photos/{(name := f'{person}-{kind}-{copy}')}.jpg"
                picture = altered(rng, ImageOps.mirror(original) if copy % 2 else original)
                picture.save(folder / file, quality=int(rng.integers(35, 95)))
                yield Entry(file, name, labels, aus, "real", group, sex, "", "", fold_of(person))


def altered(rng: np.random.Generator, picture: Image.Image) -> Image.Image:
    """Change a picture's size, tilt, brightness, contrast and colour."""
    side = rng.uniform(200, 600)
    picture = picture.rotate(rng.normal(0, 4), Image.Resampling.BILINEAR)
    picture = picture.resize((round(side * rng.uniform(0.95, 1.05)), round(side)))
    for enhance in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
        picture = enhance(picture).enhance(rng.uniform(0.6, 1.2))
    return picture
