"""Which videos make up the study in a folder of results, finished or not."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from filelock import FileLock

from aupt import DEMO_CLIP
from aupt.errors import InputError
from aupt.formats.recorded import FRAMES, nested_results
from aupt.pipeline.staging import staged

_FILE = Path(".aupt", ".study.json")


@dataclass(frozen=True)
class Member:
    name: str
    source: str = ""
    inputs: Sequence[str] = ()
    """The file itself, or the folders and manifests of the run that last listed it."""
    columns: dict[str, str] = field(default_factory=dict)
    """What the manifest says of it."""
    faces: int = 1
    aus: Sequence[str] = ()
    """With ``faces``, these make the empty rows of a video that has no result."""
    unchecked: Sequence[str] = ()
    is_demo: bool = False
    listed: bool = True
    """False once its folder or manifest has been run without it."""


def enrol(root: Path, members: Sequence[Member], inputs: Sequence[Path]) -> None:
    """Note what ``inputs`` now hold. The videos of other inputs stay in the study."""
    given = {str(path.resolve()) for path in inputs}
    lists = sorted(given - {member.source for member in members})
    is_demo = given == {str(DEMO_CLIP.resolve())}
    members = [
        replace(m, inputs=[m.source] if m.source in given else lists, is_demo=is_demo)
        for m in members
    ]
    (root / _FILE).parent.mkdir(parents=True, exist_ok=True)
    with FileLock((root / _FILE).with_suffix(".lock")):
        before = _read(root)
        old = [m for m in before if m.listed and not set(m.inputs) <= given and _exists(root, m)]
        # One more look at a video by itself must not cost it its place in the manifest.
        described = {member.source for member in old if member.columns}
        new = [m for m in members if m.columns or m.source not in described]
        sources = {member.source for member in new}
        listed = {m.name: m for m in [*(m for m in old if m.source not in sources), *new]}
        others = {m.name: Member(m.name, listed=False) for m in [*before, *members]}
        entries = [*listed.values(), *(m for m in others.values() if m.name not in listed)]
        with staged(root / _FILE) as draft:
            draft.write_text(json.dumps([asdict(member) for member in entries]))


def members_of(root: Path) -> list[Member]:
    """Those enrolled, and any results that were copied into the folder."""
    enrolled = _read(root)
    known = {member.name.casefold() for member in enrolled}
    nested = nested_results(root)
    names = sorted(
        path.relative_to(root).as_posix().removesuffix(FRAMES)
        for path in root.rglob(f"[!.]*{FRAMES}")
        if not any(map(path.is_relative_to, nested))
    )
    members = [*enrolled, *(Member(name) for name in names if name.casefold() not in known)]
    # aupt demo writes to the same folder by default, and its avatar is no participant.
    return [member for member in members if not member.is_demo] or members


def _exists(root: Path, member: Member) -> bool:
    """A path that was mistyped on the command line is not a video that failed."""
    paths = Path(member.source), root / f"{member.name}{FRAMES}"
    return bool(member.columns) or any(path.exists() for path in paths)


def _read(root: Path) -> list[Member]:
    try:
        return [Member(**entry) for entry in json.loads((root / _FILE).read_text())]
    except FileNotFoundError:
        return []
    except (TypeError, ValueError):
        raise InputError(f"{root / _FILE}: this file is damaged; delete it") from None
