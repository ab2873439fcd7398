"""How a run of ``predict`` or ``segment`` changes a study, and which results it must make.

One rule keeps the tables true: a folder has one recipe, and what a manifest said of a video stays
with it. A run with another recipe makes every result again. If it cannot, as one has been
corrected or its video is gone, the run is refused before anything changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aupt import DEMO_CLIP
from aupt.errors import InputError, Problems, UsageError
from aupt.formats.clip import Clip
from aupt.study.members import Member, Study, shared_recipe, with_signatures
from aupt.study.outputs import JobReport, Origin

_ELSEWHERE = "choose another folder with -o"
_OBSTACLES_SHOWN = 3


@dataclass(frozen=True)
class Group:
    """The clips that share a resting face, and so are one piece of work."""

    clips: list[Clip] = field(default_factory=list)
    """Those that can be read. All are needed, even if only one result is missing."""
    pending: dict[str, Origin] = field(default_factory=dict)
    """The results to make, by name."""
    report: JobReport = field(default_factory=JobReport)
    """The clips that are finished already, and those that have failed already."""
    requested: list[str] = field(default_factory=list)
    """The names of the clips among the run's inputs."""


@dataclass(frozen=True)
class Plan:
    study: Study
    """The study as the run leaves it."""
    groups: Sequence[Group] = ()
    failures: Problems = field(default_factory=Problems)
    """The inputs that cannot join the study."""
    notes: Sequence[str] = ()
    outdates_results: bool = False
    """Whether a result that was wanted before the run is no longer wanted."""


def plan_run(
    before: Study,
    clips: Sequence[Clip],
    inputs: Sequence[Path],
    recipe: Mapping[str, Any],
    default_aus: bool = True,
) -> Plan:
    """Work out what a run does to a study. Nothing is written.

    Args:
        before: The study in the output folder.
        clips: The clips that ``inputs`` hold.
        inputs: The videos, folders and manifests that the user gave.
        recipe: The run's model and settings, as plain JSON values.
        default_aus: Whether the user left the choice of AUs to the model.

    Raises:
        InputError: The recipe differs from the study's, and not every result can be made again.
        UsageError: An option contradicts what a manifest said of a video.
    """
    paths = set(inputs)
    is_demo = all(path.resolve() == DEMO_CLIP.resolve() for path in paths)
    if is_demo and not all(member.is_demo for member in before.members):
        # aupt demo writes to the same folder by default, and its avatar is no participant.
        plan = plan_run(Study(before.root), clips, inputs, recipe)
        return replace(plan, study=replace(before, removed=sorted({*before.removed, "demo"})))

    if _checksum_of_model(recipe) == _checksum_of_model(before.recipe) is not None:
        recipe = {**recipe, "model": before.recipe["model"]}  # Its file may have been renamed.

    listed = [(_as_member(clip, paths, is_demo), clip) for clip in clips]
    kept, failures = _from_other_inputs(before, [member for member, _ in listed]), Problems()
    given = list(_admit(before, _recognize(before, kept, listed), failures))
    if not given:
        return Plan(before, failures=failures)
    requested = {member.name: clip for member, clip in given}
    study = _with_members(replace(before, recipe=recipe), kept, [member for member, _ in given])
    if recipe["settings"].get("faces", 1) > 1:
        for member in (m for m in study.members if m.face or isinstance(m.neutral, str)):
            raise UsageError(
                f"{study.root} has a side or a neutral image for {member.name}, which excludes"
                f" --faces; {_ELSEWHERE}"
            )

    notes, frozen = [], False
    outdated = [m for m in study.members if _is_of_other_recipe(study, m)]
    is_mixed = any(member.recipe is None for member in before.members)
    if outdated and (before.recipe != recipe or is_mixed):
        if not (obstacles := list(_obstacles(study, outdated, requested))):
            notes.append(f"{_difference(study, outdated)}, so all its results are made again")
        elif _is_upgrade(before.recipe, recipe, default_aus):
            study, frozen = replace(study, recipe=before.recipe), True
            notes.append(
                f"{study.root} keeps the results of an earlier version of aupt, as some are"
                f" corrected or cannot be made again. For new ones, {_ELSEWHERE}"
            )
        else:
            raise InputError(
                f"{_difference(study, outdated)}, and one folder is one study. Use the same"
                f" settings, or {_ELSEWHERE}. These results cannot be made again:",
                *obstacles[:_OBSTACLES_SHOWN],
            )

    scheduler = _Scheduler(before, study, requested, recipe if frozen else None)
    groups = [scheduler.schedule(group) for group in study.groups()]
    study = replace(study, members=[scheduler.members[m.name] for m in study.members])
    notes += _changes(before, study, requested)
    return Plan(study, groups, failures, notes, _outdates_results(before, study))


def _as_member(clip: Clip, inputs: Collection[Path], is_demo: bool) -> Member:
    """Describe a clip as this run gives it, whatever the study knows of its video."""
    path = clip.video.path
    if clip.place:
        listing = Path(clip.place.rpartition(", ")[0])
    else:
        listing = next((own for own in (path, *path.parents) if own in inputs), path)
    return Member(
        clip.name,
        str(path.resolve()),
        [str(listing.resolve())],
        in_manifest=bool(clip.place),
        columns=dict(clip.extra),
        subject=clip.subject,
        face=clip.face,
        neutral=str(clip.neutral.resolve()) if isinstance(clip.neutral, Path) else clip.neutral,
        fps=clip.fps,
        is_demo=is_demo,
    )


def _from_other_inputs(before: Study, listed: Sequence[Member]) -> list[Member]:
    """Return the members that stay. A folder or manifest that was read again lists its own anew."""
    read = {path for member in listed for path in member.listed_in}
    names = {member.name for member in listed if member.in_manifest}
    earlier = {p for m in before.members if m.in_manifest and m.name in names for p in m.listed_in}
    moved = {path for path in earlier if not Path(path).exists()}
    return [
        member
        for member in before.members
        # What a moved manifest still lists stays, even if its copy of the video is refused.
        if not set(member.listed_in) <= (read if member.name in names else read | moved)
        and not member.is_demo
    ]


def _recognize(
    before: Study, kept: Sequence[Member], listed: Sequence[tuple[Member, Clip]]
) -> Iterator[tuple[Member, Clip]]:
    """Complete this run's videos with what the study knows of them.

    A video that comes without its manifest keeps what the manifest said. One that is given by
    itself, or whose result was corrected, keeps its name, however its path is written now.
    """
    by_source, by_file = defaultdict(list), defaultdict(list)
    for member in (member for member in kept if member.in_manifest):
        by_source[member.source].append(member)
        by_file[Path(member.source).name, member.signature].append(member)
    taken = {member.name.casefold() for member, _ in listed}
    free = [member for member in before.members if member.name.casefold() not in taken]
    names = {(member.source, member.face): member.name for member in free}

    for member, clip in listed:
        known = [] if clip.place else by_source.get(member.source, [])
        if by_file and not (clip.place or known) and (signed := _signed(member, clip)):
            known = by_file.get((clip.video.path.name, signed.signature), [])  # It was moved.
        for remembered in _agreeing(known, member, clip):
            moved = replace(remembered, source=member.source)
            yield moved, moved.clip()
        if not known:
            name = names.get((member.source, member.face))
            if not (name and (member.by_itself or before.outputs.is_edited(name))):
                name = member.name
            yield replace(member, name=name), replace(clip, name=name, labels=None)


def _agreeing(known: Sequence[Member], given: Member, clip: Clip) -> list[Member]:
    """Those of a manifest's rows for a video that fit the options which came with it."""
    agreeing = [
        member
        for member in known
        if given.face in (None, member.face)
        and given.clip().neutral in (None, member.clip().neutral)
    ]
    if known and not (agreeing and all(member.is_complete for member in agreeing)):
        raise UsageError(
            f"{clip.video.path}: its face and resting face in this study come from"
            f" {' and '.join(known[0].listed_in)}; run that manifest instead, or {_ELSEWHERE}"
        )
    return agreeing


def _admit(
    before: Study, given: Iterable[tuple[Member, Clip]], failures: Problems
) -> Iterator[tuple[Member, Clip]]:
    """Leave out a mistyped path, and a video whose name another video's result has taken."""
    known = {member.source for member in before.members}
    for member, clip in given:
        with failures.at(clip.video.path):
            if member.by_itself and member.source not in known:
                clip.video.signature()
            before.outputs.check_owner(before.origin(_signed(member, clip) or member))
            yield member, clip


def _with_members(study: Study, kept: Sequence[Member], given: Sequence[Member]) -> Study:
    """Return the study with the given members, in the place of those of the same name or video."""
    names, sources = {m.name.casefold() for m in given}, {m.source for m in given}
    lists = {tuple(member.listed_in) for member in given}
    # A video has one place in a study. But of two people in it, a run may ask for just one.
    staying = [
        member
        for member in kept
        if member.name.casefold() in names
        or member.source not in sources
        or (member.in_manifest and tuple(member.listed_in) in lists)
    ]
    # A subject's videos in one run share a resting face, also with those that did so before.
    shared = {(m.name, m.subject): m.resting_group for m in study.members}
    groups: dict[str | None, str] = {}
    for member in sorted(given, key=lambda m: (m.name, m.subject) not in shared):
        groups.setdefault(member.subject, shared.get((member.name, member.subject), member.name))
    given = [replace(m, resting_group=m.resting_group or groups[m.subject]) for m in given]
    members = {member.name.casefold(): member for member in (*staying, *given)}
    earlier = {*study.removed, *(member.name for member in study.members)}
    removed = sorted(name for name in earlier if name.casefold() not in members)
    return replace(study, members=list(members.values()), removed=removed)


def _signed(member: Member, clip: Clip) -> Member | None:
    try:
        return with_signatures(member, clip)
    except InputError:
        return None


def _checksum_of_model(recipe: Mapping[str, Any]) -> str | None:
    return recipe.get("model", {}).get("sha256")


def _is_of_other_recipe(study: Study, member: Member) -> bool:
    origin = study.outputs.origin(member.name)
    return origin is not None and shared_recipe(origin) != study.recipe


def _obstacles(
    study: Study, outdated: Sequence[Member], requested: Mapping[str, Clip]
) -> Iterator[str]:
    """Why some of the outdated results cannot be made again."""
    for member in outdated:
        problems, origin = Problems(), study.outputs.origin(member.name)
        assert origin
        with problems.at(member.source):
            study.outputs.check_unedited(member.name)
            if ("model" in origin.recipe) != ("model" in study.recipe):
                command = "predict" if "model" in origin.recipe else "segment"
                raise ValueError(f"its result is from aupt {command}")
            if member.name not in requested:
                if not member.is_complete:
                    raise ValueError(f"give {' and '.join(member.listed_in)} as an input too")
                with_signatures(member, member.clip())
        yield from problems


def _is_upgrade(old: Mapping[str, Any], new: Mapping[str, Any], default_aus: bool) -> bool:
    """Whether the user asks for the same as before, and only aupt or its starter has changed."""
    if any(old.get("settings", {}).get(key) != value for key, value in new["settings"].items()):
        return False
    same_aus = old.get("aus") == new.get("aus")
    if old.get("model") == new.get("model"):
        return same_aus and old["aupt_version"] != new["aupt_version"]
    names = {recipe.get("model", {}).get("name") for recipe in (old, new)}
    return names == {"starter.aupt"} and (same_aus or default_aus)


def _difference(study: Study, outdated: Sequence[Member]) -> str:
    def flat(recipe: Mapping[str, Any]) -> dict[str, Any]:
        model = recipe.get("model")
        return {
            "model": f"{model['name']} ({model['sha256'][:8]})" if model else "none",
            "AUs": ",".join(recipe.get("aus", ())) or "all",
            **recipe["settings"],
            "aupt": recipe["aupt_version"],
        }

    origin = study.outputs.origin(outdated[0].name)
    assert origin
    old, new = flat(origin.recipe), flat(study.recipe)
    key = next((key for key in new if old.get(key) != new[key]), "model")
    return f"{study.root} was made with {key} {old.get(key)} and not {new[key]}"


class _Scheduler:
    """Decides for each member whether its result is finished, pending, or must stay as it is."""

    def __init__(
        self,
        before: Study,
        study: Study,
        requested: Mapping[str, Clip],
        newer_recipe: Mapping[str, Any] | None,
    ) -> None:
        self._before, self._study, self._requested = before, study, requested
        self._earlier = {member.name: member for member in before.members}
        self._lacks_model = bool(
            newer_recipe and newer_recipe.get("model") != study.recipe.get("model")
        )
        self.members = {member.name: member for member in study.members}

    def schedule(self, members: Sequence[Member]) -> Group:
        study = self._study
        group = Group(requested=[m.name for m in members if m.name in self._requested])
        if not (group.requested or any(_is_of_other_recipe(study, m) for m in members)):
            return group
        clips = {m.name: self._requested.get(m.name) or m.clip() for m in members}
        others = [m for m in members if m.signature and m.name not in self._requested]
        for member in study.with_recipes([self._refreshed(m, clips[m.name]) for m in members]):
            self.members[member.name], problems = member, Problems()
            if member.signature:
                group.clips.append(clips[member.name])
            with problems.at(member.source):
                if not study.outputs.is_finished(origin := study.origin(member)):
                    self._check(member, clips[member.name])
                    for other in others:  # The resting face needs them.
                        with_signatures(other, clips[other.name])
                    group.pending[member.name] = origin
                elif member.name in self._requested:
                    group.report.skipped.append(member.name)
            group.report.add(JobReport(failures=problems))
        return group

    def _refreshed(self, member: Member, clip: Clip) -> Member:
        """A video that was not asked for may be out of reach, and then its result stands."""
        unreadable = replace(member, signature="") if member.name in self._requested else member
        return _signed(member, clip) or unreadable

    def _check(self, member: Member, clip: Clip) -> None:
        """Raise ``InputError`` if the result cannot be made. One that cannot be replaced stays."""
        try:
            self._study.outputs.check_unedited(member.name)
            if self._lacks_model:
                raise InputError(
                    f"{clip.video.path}: {self._study.root} was made with an earlier starter model,"
                    f" whose results must not be mixed with this one's; {_ELSEWHERE}"
                )
        except InputError as error:
            earlier = self._earlier.get(member.name)
            if not (earlier and self._before.has_result(earlier)):
                raise
            self.members[member.name] = earlier
            raise InputError(
                *(f"{line}. The tables keep its result" for line in error.args)
            ) from None
        with_signatures(member, clip)


def _changes(before: Study, after: Study, requested: Collection[str]) -> Iterator[str]:
    """Notes on what changes the meaning of the tables, though the user may not expect it."""
    members = {member.name: member for member in after.members}
    for old in before.members:
        if not (new := members.get(old.name)):
            if before.outputs.is_edited(old.name):
                yield f"{old.name} has left the study, so the tables lack its corrections"
        elif old.is_complete and (old.face, old.clip().neutral) != (new.face, new.clip().neutral):
            yield f"{old.name} has another face or resting face than in the last run"
    groups = defaultdict(set)
    for member in after.members:
        groups[member.subject].add(member.resting_group)
    subjects = {members[name].subject for name in requested}
    if apart := sorted(subject for subject in subjects if subject and len(groups[subject]) > 1):
        yield (
            f"The videos of {', '.join(apart)} come from several runs, each with its own resting"
            " face. To share one, give their manifests together"
        )


def _outdates_results(before: Study, after: Study) -> bool:
    earlier = {m.name: before.origin(m) for m in before.members if m.recipe and not m.is_demo}
    origins = map(after.origin, after.members)
    return any(earlier.get(origin.name, origin) != origin for origin in origins)
