"""The heads that can be rendered, each loaded only when its turn comes."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np

from tools.render.avatar import assemble
from tools.render.facekit import read_facekit
from tools.render.head import Head
from tools.render.photo import photo_head
from tools.render.photo_rig import PHOTO_RIG
from tools.render.portrait import list_portraits, read_portrait

SUFFIX = "_Casual.glb"


@dataclass(frozen=True)
class Source:
    name: str
    group: str
    sex: str
    load: Callable[[], Head]
    number: int | None = None  # in the London Set


def avatars(folder: Path) -> list[Source]:
    """The avatars below a folder, named like `White_F_1`."""
    sources = []
    for path in folder.rglob(f"*{SUFFIX}"):
        name = path.name.removesuffix(SUFFIX)
        group, sex, _ = name.rsplit("_", 2)
        sources.append(Source(name, group, sex, partial(_load_avatar, path)))
    return sources


def photo_heads(facekit: Path, london: Path) -> list[Source]:
    """A head for each person of the London Set, named like `London_001`."""
    return [
        Source(f"London_{number:03}", group, sex, partial(_load_photo_head, facekit, path), number)
        for number, (path, group, sex) in list_portraits(london).items()
    ]


def _load_avatar(path: Path) -> Head:
    from tools.render.gltf import read_meshes  # only avatars need the meshopt decoder

    return assemble(read_meshes(path))


_facekit = cache(read_facekit)  # once in each process


def _load_photo_head(facekit: Path, portrait: Path) -> Head:
    rng = np.random.default_rng(zlib.crc32(portrait.name.encode()))
    return photo_head(rng, _facekit(facekit, PHOTO_RIG.morphs), read_portrait(portrait))
