"""The study in a folder of results: one recipe, and the videos that belong to it.

A result counts only if it was made by the study's recipe from what the study says of its video.
Any other result is outdated: it stays on disk until it is replaced, but no table shows it.
"""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aupt.errors import InputError
from aupt.formats.atomic import atomic_write
from aupt.formats.clip import Clip, Neutral, Side
from aupt.formats.results.stored import EVENTS, FRAMES, REVIEWED, TIMELINE, nested_results
from aupt.formats.tables.table import column_name
from aupt.study.outputs import HIDDEN, Origin, OutputFolder
from aupt.video import Video, open_video

FORMAT_VERSION = 2
STUDY_FILE = Path(HIDDEN, ".study.json")
_PER_VIDEO = ("face", "fps", "inputs")
"""The keys of a result's recipe that may differ between the videos of one study."""


@dataclass(frozen=True)
class Member:
    """A video of the study, with all that is needed to make its result again."""

    name: str
    source: str = ""
    """The absolute path of the video, or for ``aupt segment`` of its scores."""
    listed_in: Sequence[str] = ()
    """The folder or manifest that lists it, or the file itself. Format 1 kept all of a run's."""
    in_manifest: bool = False
    columns: dict[str, str] = field(default_factory=dict)
    """The manifest's own columns."""
    subject: str | None = None
    resting_group: str = ""
    """The members with the same subject and the same value here share a resting face."""
    face: Side | None = None
    neutral: str | Sequence[float] | None = None
    fps: float | None = None
    signature: str = ""
    """The source's size and date. It is empty if the source could not be read."""
    neutral_signature: str = ""
    recipe: Mapping[str, Any] | None = None
    """What its result must have beside the study's recipe. With None, any result counts."""
    is_complete: bool = True
    """False if format 1 kept too little to make the result again without the user's inputs."""
    is_demo: bool = False

    @property
    def by_itself(self) -> bool:
        """Whether the video was given directly, and not through a folder or a manifest."""
        return self.listed_in == [self.source]

    def clip(self) -> Clip:
        """Return the video as the manifest or the options described it."""
        neutral: Neutral | None = None
        if isinstance(self.neutral, str):
            neutral = Path(self.neutral)
        elif self.neutral:
            neutral = self.neutral[0], self.neutral[1]
        video = open_video(self.source, self.fps)
        return Clip(self.name, video, self.subject, face=self.face, neutral=neutral, fps=self.fps)


@dataclass(frozen=True)
class Study:
    """What ``root`` should hold. ``recipe`` is the model and the settings of all its results."""

    root: Path
    recipe: Mapping[str, Any] = field(default_factory=dict)
    members: Sequence[Member] = ()
    removed: Sequence[str] = ()
    """The names of results whose videos have left the study."""
    copies: Mapping[str, str] = field(default_factory=dict)
    """For a file that is a copy with a new date, the signature of its original, by ``copy_key``."""

    @staticmethod
    def read(root: Path) -> "Study":
        """Read the study in a folder. A folder without one gives an empty study."""
        path = root / STUDY_FILE
        if not path.exists():
            return Study(root)
        try:
            if isinstance(stored := json.loads(path.read_text()), list):
                return _from_format_1(root, stored)
            if stored["format"] <= FORMAT_VERSION:
                members = [Member(**member) for member in stored["members"]]
                copies = stored.get("copies", {})
                return Study(root, stored["recipe"], members, stored["removed"], copies)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path}: this file is damaged; delete it") from None
        raise InputError(f"{root}: these results are from a newer aupt; upgrade aupt to use them")

    def save(self) -> None:
        members = [vars(member) for member in self.members]
        stored = {"recipe": self.recipe, "members": members, "removed": self.removed}
        stored |= {"copies": self.copies}
        with atomic_write(self.root / STUDY_FILE) as draft:
            draft.write_text(json.dumps({"format": FORMAT_VERSION} | stored))

    @property
    def outputs(self) -> OutputFolder:
        return OutputFolder(self.root, (FRAMES, EVENTS, TIMELINE), dependents=(REVIEWED,))

    def origin(self, member: Member) -> Origin:
        """Return what the member's result must be made from."""
        recipe = {**self.recipe, **(member.recipe or {})}
        return Origin(member.name, member.source, member.signature, recipe)

    def has_result(self, member: Member) -> bool:
        """Whether the member has a result that counts."""
        if not (self.root / f"{member.name}{FRAMES}").exists():
            return False
        return member.recipe is None or self.outputs.origin(member.name) == self.origin(member)

    def is_of_other_recipe(self, member: Member) -> bool:
        """Whether the member has a result that was made with another model or other settings."""
        origin = self.outputs.origin(member.name)
        return origin is not None and shared_recipe(origin) != self.recipe

    def signature(self, video: Video) -> str:
        """Return a video's size and date or, if it is a known copy, those of its original."""
        return (self.copies and self.copies.get(copy_key(video))) or video.signature()

    def with_signatures(self, member: Member, clip: Clip) -> Member:
        """Return the member with the present signatures of its files, or raise ``InputError``."""
        neutral = self.signature(open_video(clip.neutral)) if isinstance(clip.neutral, Path) else ""
        return replace(member, signature=self.signature(clip.video), neutral_signature=neutral)

    def signed(self, member: Member, clip: Clip) -> Member | None:
        """Return ``with_signatures``, or None if a file cannot be read."""
        try:
            return self.with_signatures(member, clip)
        except InputError:
            return None

    def with_copied_results(self) -> "Study":
        """Return the study with the results that somebody has copied into its folder."""
        known = {name.casefold() for name in (*self.removed, *(m.name for m in self.members))}
        nested = nested_results(self.root)
        names = sorted(
            path.relative_to(self.root).as_posix().removesuffix(FRAMES)
            for path in self.root.rglob(f"[!.]*{FRAMES}")
            if not any(map(path.is_relative_to, nested))
        )
        copied = [Member(name) for name in names if name.casefold() not in known]
        return replace(self, members=[*self.members, *copied])

    def groups(self) -> list[list[Member]]:
        """Return the members that share a resting face: one subject's that were given together.

        When several faces are followed, nothing says which is the subject's, so none is shared.
        """
        shares = self.recipe.get("settings", {}).get("faces") == 1
        groups = defaultdict(list)
        for member in self.members:
            subject = member.subject if shares else None
            groups[(subject, member.resting_group) if subject else member.name].append(member)
        return list(groups.values())

    def with_recipes(self, group: Sequence[Member]) -> list[Member]:
        """Return the members of a group, each with the part of the recipe that is its own."""
        if "model" not in self.recipe:
            return [replace(m, recipe={"fps": m.fps, "face": m.face}) for m in group]
        # The resting face depends on all the videos of a group, so each of their results does.
        inputs = {
            m.name: (m.signature, m.face, m.neutral_signature or (m.neutral and (*m.neutral,)))
            for m in group
            if m.signature
        }
        digest, unsorted = (
            hashlib.sha256(repr(own).encode()).hexdigest()[:16]
            for own in (dict(sorted(inputs.items())), inputs)
        )
        # Format 1 hashed the videos in the manifest's order, and its results stay valid.
        origins = filter(None, map(self.outputs.origin, inputs if digest != unsorted else ()))
        if any(origin.recipe.get("inputs") == unsorted for origin in origins):
            digest = unsorted
        return [replace(m, recipe={"face": m.face, "inputs": digest}) for m in group]


def copy_key(video: Video) -> str:
    """Return what a file goes by in ``Study.copies``, for as long as it is not changed."""
    return f"{video.path.resolve()}:{video.signature()}"


def shared_recipe(origin: Origin) -> dict[str, Any]:
    """Return the part of a result's recipe that all results of a study must share."""
    return {key: value for key, value in origin.recipe.items() if key not in _PER_VIDEO}


def _from_format_1(root: Path, entries: Iterable[dict[str, Any]]) -> Study:
    """Format 1 listed the videos, but kept their settings only in the records of their results."""
    entries, outputs = list(entries), Study(root).outputs
    origins = {e["name"]: outputs.origin(e["name"]) for e in entries if e["listed"]}
    members = [_member_1(e, origins[e["name"]]) for e in entries if e["listed"]]
    removed = [entry["name"] for entry in entries if not entry["listed"]]
    if not all(member.is_demo for member in members):
        removed += [member.name for member in members if member.is_demo]
        members = [member for member in members if not member.is_demo]

    # Format 1 let results of several recipes into one folder. They all go on counting.
    made = {m.name: origin for m in members if (origin := origins[m.name])}
    recipes = [shared_recipe(origin) for origin in made.values()]
    study = Study(root, max(recipes[:100], key=recipes.count, default={}), members, removed)
    checked = {}
    for member in (member for group in study.groups() for member in study.with_recipes(group)):
        origin = made.get(member.name)
        matches = origin and all(
            origin.recipe.get(k) == v for k, v in (member.recipe or {}).items()
        )
        checked[member.name] = replace(member, recipe=None, is_complete=bool(matches))
    return replace(study, members=[checked[member.name] for member in members])


def _member_1(entry: dict[str, Any], origin: Origin | None) -> Member:
    cells = {column_name(title): cell for title, cell in entry["columns"].items()}
    is_manifest = (Path(p).suffix and not Path(p).is_dir() for p in entry["inputs"])
    member = Member(
        entry["name"],
        entry["source"],
        entry["inputs"],
        in_manifest=bool(cells) or (entry["inputs"] != [entry["source"]] and all(is_manifest)),
        columns=entry["columns"],
        subject=cells.get("subject") or None,
        resting_group=" ".join(entry["inputs"]),
        is_demo=entry["is_demo"],
    )
    if not origin:
        return member
    recipe, (baseline, *_) = origin.recipe, origin.facts["baseline"] or [""]
    member = replace(member, face=recipe["face"], fps=recipe.get("fps"), signature=origin.signature)
    if seconds := re.fullmatch(r"seconds (\S+) to (\S+)", baseline):
        return replace(member, neutral=[float(seconds[1]), float(seconds[2])])
    if image := re.fullmatch(r"the image (.+)", baseline):
        with suppress(InputError):
            signature = open_video(path := Path(image[1]).resolve()).signature()
            return replace(member, neutral=str(path), neutral_signature=signature)
    return member
