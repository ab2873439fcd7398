"""Write clips and stills, their label files and a manifest."""

import csv
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np

from tools.render.camera import Camera, encode, save_photograph
from tools.render.clip import Studio, perform
from tools.render.curves import Take
from tools.render.identity import personify
from tools.render.labels import Label
from tools.render.sources import Source

FOLDS = 3


@dataclass(frozen=True)
class Entry:
    """A row of the manifest."""

    video: str
    subject: str
    labels: str
    aus: str
    kind: str
    group: str
    sex: str
    skin: str
    glasses: str
    fold: str


@dataclass(frozen=True)
class Plan:
    """How much to render of each head."""

    people: int  # each with proportions and a resting face of their own
    clips: int  # per person
    stills: int  # per person
    seed: int


def render_head(source: Source, take: Take, plan: Plan, folder: Path) -> list[Entry]:
    """A clip depends on the seed, the head's name and its own numbers, and so not on what else is
    rendered."""
    head, name = source.load(), source.name
    take = replace(take, aus=tuple(filter(head.rig.shows, take.aus)))
    aus = " ".join(f"AU{au}" for au in take.aus)
    # Where one head makes several subjects, a fold of its own keeps them on one side of a split.
    fold = fold_of(name) if plan.people > 1 or plan.stills else ""
    traits = aus, head.rig.kind, source.group, source.sex, head.skin_tone()
    studio = Studio(np.random.default_rng((plan.seed, zlib.crc32(name.encode()))), head)
    (folder / "labels").mkdir(parents=True, exist_ok=True)
    entries = []
    for variant in range(plan.people):
        subject = name if plan.people == 1 else f"{name}{ascii_lowercase[variant]}"
        key = (plan.seed, zlib.crc32(subject.encode()), 1)
        person = personify(np.random.default_rng((*key, 0)), head, take.natural)
        for number in range(1, plan.clips + plan.stills + 1):
            rng, clip = np.random.default_rng((*key, number)), f"{subject}-{number}"
            # A still is a subject by itself: nothing else shows what that face is like at rest.
            still = number > plan.clips
            sitter = personify(rng, head, take.natural) if still else person
            shot = (replace(take, frames=1, still=True) if still else take).varied(rng)
            performance, camera = perform(rng, shot, sitter), Camera.draw(rng, shot)
            pictures = studio.film(rng, shot, performance, camera)
            file = f"photos/{clip}.jpg" if still else f"videos/{clip}.mp4"
            names = file, clip if still else subject, f"labels/{clip}.csv"
            entry = Entry(*names, *traits, "yes" if sitter.glasses else "no", fold)
            (folder / file).parent.mkdir(exist_ok=True)
            if still:
                save_photograph(folder / file, next(pictures), camera)
            else:
                encode(folder / file, pictures, take.fps, camera)
            write_table(folder / entry.labels, Label, performance.labels)
            entries.append(entry)
    return entries


def fold_of(head: str) -> str:
    """The fold of all subjects that are made from one head."""
    return str(1 + zlib.crc32(head.encode()) % FOLDS)


def read_manifest(path: Path) -> list[Entry]:
    with path.open(newline="", encoding="utf-8") as file:
        return [Entry(**row) for row in csv.DictReader(file)]


def write_table(path: Path, kind: type, rows: Sequence[Any]) -> None:
    """Write dataclasses of one kind as CSV."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([[field.name for field in fields(kind)], *map(astuple, rows)])
