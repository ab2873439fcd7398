"""Write clips, their label files and a manifest."""

import csv
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np

from tools.render.avatar import Avatar
from tools.render.camera import Camera, encode
from tools.render.clip import Studio, perform
from tools.render.curves import Take
from tools.render.identity import personify
from tools.render.labels import Label, held

FOLDS = 3
STILL_FRAMES = 8


@dataclass(frozen=True)
class Entry:
    """A row of the manifest."""

    video: str
    subject: str
    labels: str
    aus: str
    group: str
    sex: str
    skin: str
    glasses: str
    fold: str


@dataclass(frozen=True)
class Plan:
    """How much to render of each avatar."""

    people: int  # each with proportions and a resting face of their own
    clips: int  # per person
    stills: int  # per person
    seed: int


def render_avatar(avatar: Avatar, name: str, take: Take, plan: Plan, folder: Path) -> list[Entry]:
    """Render an avatar named like `White_F_1`. A clip depends on the seed, the name and its
    numbers, and so not on what else is rendered."""
    group, sex, _ = name.rsplit("_", 2)
    aus = " ".join(f"AU{au}" for au in take.aus)
    # Where one avatar makes several subjects, a fold of its own keeps them on one side of a split.
    fold = str(1 + zlib.crc32(name.encode()) % FOLDS) if plan.people > 1 or plan.stills else ""
    skin = avatar.skin_tone()
    (folder / "videos").mkdir(parents=True, exist_ok=True)
    (folder / "labels").mkdir(exist_ok=True)
    entries = []
    for variant in range(plan.people):
        person = name if plan.people == 1 else f"{name}{ascii_lowercase[variant]}"
        key = (plan.seed, zlib.crc32(person.encode()))
        rng = np.random.default_rng((*key, 0))
        studio = Studio(rng, personify(rng, avatar, take.natural))
        traits = group, sex, skin, "yes" if studio.person.glasses else "no", fold
        for number in range(1, plan.clips + plan.stills + 1):
            rng, clip = np.random.default_rng((*key, number)), f"{person}-{number}"
            still = number > plan.clips
            # A still is a subject by itself: nothing else shows what that face is like at rest.
            subject = clip if still else person
            entry = Entry(f"videos/{clip}.mp4", subject, f"labels/{clip}.csv", aus, *traits)
            shot = replace(take, frames=1, still=True) if still else take
            performance = perform(rng, shot, studio.person)
            camera = Camera.draw(rng, take)
            pictures, labels = studio.film(rng, shot, performance, camera), performance.labels
            if still:
                pictures = iter([*pictures] * STILL_FRAMES)
                labels = [held(row, STILL_FRAMES) for row in labels]
            encode(folder / entry.video, pictures, take, camera.crf)
            write_table(folder / entry.labels, Label, labels)
            entries.append(entry)
    return entries


def write_table(path: Path, kind: type, rows: Sequence[Any]) -> None:
    """Write dataclasses of one kind as CSV."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([[field.name for field in fields(kind)], *map(astuple, rows)])
