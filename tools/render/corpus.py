"""Write clips, their label files and a manifest."""

import csv
import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from tools.render.avatar import Avatar
from tools.render.camera import Camera, encode
from tools.render.clip import Studio, perform
from tools.render.curves import Take
from tools.render.identity import personify
from tools.render.labels import Label


@dataclass(frozen=True)
class Entry:
    """A row of the manifest."""

    video: str
    subject: str
    labels: str
    aus: str
    group: str
    sex: str


def render_subject(
    avatar: Avatar, subject: str, take: Take, clips: int, seed: int, folder: Path
) -> list[Entry]:
    """Render a subject named like `White_F_1`. A clip depends on the seed, the name and its
    number, and so not on what else is rendered."""
    key = (seed, zlib.crc32(subject.encode()))
    rng = np.random.default_rng((*key, 0))
    person = personify(rng, avatar, take.natural)
    studio = Studio(rng, person)
    group, sex, _ = subject.rsplit("_", 2)
    aus = " ".join(f"AU{au}" for au in take.aus)
    entries = []
    (folder / "videos").mkdir(parents=True, exist_ok=True)
    (folder / "labels").mkdir(exist_ok=True)
    for number in range(1, clips + 1):
        rng, name = np.random.default_rng((*key, number)), f"{subject}-{number}"
        entry = Entry(f"videos/{name}.mp4", subject, f"labels/{name}.csv", aus, group, sex)
        performance, camera = perform(rng, take, person), Camera.draw(rng, take)
        encode(folder / entry.video, studio.film(rng, take, performance, camera), take, camera.crf)
        write_table(folder / entry.labels, Label, performance.labels)
        entries.append(entry)
    return entries


def write_table(path: Path, kind: type, rows: Sequence[Any]) -> None:
    """Write dataclasses of one kind as CSV."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([[field.name for field in fields(kind)], *map(astuple, rows)])
