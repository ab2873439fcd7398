"""A study of photographs: one ``photos.csv``, and one hidden file that lets a run resume.

It is planned by the same rules as a study of videos. Only the storage differs, as files for each
of thousands of photographs would take longer to write than the photographs take to predict.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, count
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import Timeout

from aupt.errors import InputError
from aupt.formats.atomic import atomic_write, check_writable
from aupt.formats.clip import Clip
from aupt.formats.results.photos import PHOTOS, PhotoRow, photos_table
from aupt.formats.results.tables import write_csv
from aupt.study.fileset import FileSet
from aupt.study.members import Member, Study
from aupt.study.outputs import HIDDEN, Origin, OutputFolder, as_json
from aupt.study.plan import Plan, plan_run
from aupt.study.tables import some_names, with_manifest_columns

_JOURNAL = Path(HIDDEN, "photos.jsonl")
"""A line of JSON that describes the study, and then a line for each finished photograph."""
_JOURNAL_FORMAT = 1


@dataclass(frozen=True)
class PhotoResult:
    """One photograph's rows, and what they were made from."""

    origin: Origin
    rows: list[PhotoRow]

    def as_line(self) -> str:
        # The line break comes first, to end a line that a killed run left unfinished.
        return "\n" + json.dumps({"origin": vars(self.origin), "rows": self.rows})


@dataclass(frozen=True)
class _PhotoOutputs(OutputFolder):
    """Answers the questions of ``plan_run`` from the journal, instead of from files."""

    results: dict[str, PhotoResult] = field(default_factory=dict)

    def origin(self, name: str) -> Origin | None:
        return self.results[name].origin if name in self.results else None

    def is_finished(self, origin: Origin) -> bool:
        return self.origin(origin.name) == origin

    def is_edited(self, name: str) -> bool:
        return False

    def check_unedited(self, name: str) -> None:
        """``photos.csv`` is checked once for all photographs, before the run is planned."""

    def check_owner(self, origin: Origin) -> None:
        """A photograph whose name is taken gets another, before the run is planned."""


@dataclass(frozen=True)
class PhotoStudy(Study):
    """The photographs of a results folder, with the finished ones' results by name."""

    results: dict[str, PhotoResult] = field(default_factory=dict)

    @staticmethod
    def read(root: Path) -> "PhotoStudy":
        """Read the study in a folder. A folder without one gives an empty study."""
        if not (path := root / _JOURNAL).exists():
            return PhotoStudy(root)
        try:
            first, *lines = path.read_bytes().splitlines()
            if (stored := json.loads(first))["format"] <= _JOURNAL_FORMAT:
                members = [Member(**member) for member in stored["members"]]
                copies, results = stored.get("copies", {}), _read_results(lines)
                return PhotoStudy(root, stored["recipe"], members, copies=copies, results=results)
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path}: this file is damaged; delete it") from None
        raise InputError(f"{root}: these results are from a newer aupt; upgrade aupt to use them")

    def save(self) -> None:
        """Write the journal anew, without the photographs that have left the study."""
        members = [vars(member) for member in self.members]
        head = {"format": _JOURNAL_FORMAT, "recipe": self.recipe, "members": members}
        head |= {"copies": self.copies}
        kept = (self.results[m.name] for m in self.members if m.name in self.results)
        with atomic_write(self.root / _JOURNAL) as draft:
            draft.write_text(json.dumps(head) + "".join(result.as_line() for result in kept))

    def add(self, results: Sequence[PhotoResult]) -> None:
        """Keep finished results, so that they outlast an interruption."""
        with (self.root / _JOURNAL).open("a") as journal:
            journal.writelines(result.as_line() for result in results)
        self.results.update((result.origin.name, result) for result in results)

    @property
    def outputs(self) -> OutputFolder:
        return _PhotoOutputs(self.root, (), "photos", results=self.results)

    def has_result(self, member: Member) -> bool:
        return self.outputs.is_finished(self.origin(member))

    def write_table(self) -> pd.DataFrame:
        """Write ``photos.csv`` and ``run.json``. A photograph that failed gets empty rows."""
        done = {m.name: self.results[m.name] for m in self.members if self.has_result(m)}
        empty = [{"face": n, "tracked": None} for n in range(self.recipe["settings"]["faces"])]
        rows = {m.name: done[m.name].rows if m.name in done else empty for m in self.members}
        table = with_manifest_columns(photos_table(rows), self.members)
        _table_file(self.root).write({PHOTOS: partial(write_csv, table)})
        self.outputs.write_run(self.recipe, lambda: (result.origin for result in done.values()))
        return table


@contextmanager
def planned_photo_run(
    root: Path,
    clips: Sequence[Clip],
    inputs: Sequence[Path],
    recipe: Mapping[str, Any],
    default_aus: bool,
) -> Iterator[tuple[PhotoStudy, Plan]]:
    """Enter the photographs into the folder's study, and keep other runs out until the block ends.

    Raises:
        InputError: Another run is live, ``photos.csv`` has been edited, or the folder has other
            settings and cannot be redone. Then nothing has changed.
    """
    check_writable(root)
    with ExitStack() as stack:
        try:
            stack.enter_context(_table_file(root).lock().acquire(timeout=0))
        except Timeout:
            raise InputError(
                f"{root}: another run is writing {PHOTOS} in this folder; wait until it has ended,"
                " or choose another folder with -o"
            ) from None
        _table_file(root).check([PHOTOS])
        before = PhotoStudy.read(root)
        named = list(_with_free_names(clips, before.members))
        plan = plan_run(before, named, inputs, as_json(recipe), default_aus)
        study = plan.study
        assert isinstance(study, PhotoStudy)
        study.save()
        renamed = [new.name for old, new in zip(clips, named, strict=True) if old.name != new.name]
        if renamed:
            note = f"{some_names(renamed)}: the folder was added, as the plain name is taken"
            plan = replace(plan, notes=[*plan.notes, note])
        yield study, plan


def _table_file(root: Path) -> FileSet:
    return FileSet(root / HIDDEN / f"{PHOTOS}.ledger", root)


def _read_results(lines: Sequence[bytes]) -> dict[str, PhotoResult]:
    results = {}
    for line in lines:
        with suppress(ValueError):  # An unfinished line's photograph is predicted again.
            stored = json.loads(line)
            origin = Origin(**stored["origin"])
            results[origin.name] = PhotoResult(origin, stored["rows"])
    return results


def _with_free_names(clips: Sequence[Clip], members: Sequence[Member]) -> Iterator[Clip]:
    """Put its folder before the name of a photograph if an earlier run gave that name to another.

    Cameras repeat their file names, and the earlier photograph must keep its rows.
    """
    sources = {str(clip.video.path.resolve()) for clip in clips}
    owners = {m.name.casefold(): m for m in members if m.source not in sources}
    taken = {clip.name.casefold() for clip in clips}
    for clip in clips:
        if _may_take(clip, owners.get(clip.name.casefold())):
            yield clip
            continue
        longer = f"{clip.video.path.resolve().parent.name}/{Path(clip.name).name}"
        for name in chain([longer], (f"{longer}-{copy}" for copy in count(2))):
            if (key := name.casefold()) not in taken and _may_take(clip, owners.get(key)):
                taken.add(key)
                yield replace(clip, name=name)
                break


def _may_take(clip: Clip, owner: Member | None) -> bool:
    """Whether a name is free, or its owner was moved to this file or replaced by it."""
    if owner is None:
        return True
    with suppress(InputError):
        is_moved = owner.signature == clip.video.signature()
        is_beside = Path(owner.source).parent == clip.video.path.resolve().parent
        return (is_moved or is_beside) and not Path(owner.source).exists()
    return False
