"""How a run of ``predict`` or ``segment`` changes a study, and which results it must make.

One rule keeps the tables true: a folder has one recipe, and what a manifest said of a video stays
with it. A run with another recipe makes every result again. If it cannot, as one has been
corrected or its video is gone, the run is refused before anything changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from aupt import DEMO_CLIP
from aupt.errors import InputError, Problems, UsageError
from aupt.formats.clip import Clip
from aupt.study.admission import (
    admit,
    as_member,
    from_other_inputs,
    recognize,
    with_copies,
    with_members,
)
from aupt.study.fileset import ELSEWHERE
from aupt.study.members import Member, Study
from aupt.study.scheduling import Group, Scheduler

_OBSTACLES_SHOWN = 3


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

    listed = [(as_member(clip, paths, is_demo), clip) for clip in clips]
    before = with_copies(before, (member for member, _ in listed))
    kept, failures = from_other_inputs(before, [member for member, _ in listed]), Problems()
    given = list(admit(before, recognize(before, kept, listed), failures))
    if not given:
        return Plan(before, failures=failures)
    requested = {member.name: clip for member, clip in given}
    study = with_members(replace(before, recipe=recipe), kept, [member for member, _ in given])
    if recipe["settings"].get("faces", 1) > 1:
        for member in (m for m in study.members if m.face or isinstance(m.neutral, str)):
            raise UsageError(
                f"{study.root} has a side or a neutral image for {member.name}, which excludes"
                f" --faces; {ELSEWHERE}"
            )

    notes, frozen = [], False
    outdated = [m for m in study.members if study.is_of_other_recipe(m)]
    is_mixed = any(member.recipe is None for member in before.members)
    if outdated and (before.recipe != recipe or is_mixed):
        if not (obstacles := list(_obstacles(study, outdated, requested))):
            notes.append(f"{_difference(study, outdated)}, so all its results are made again")
        elif _is_upgrade(before.recipe, recipe, default_aus):
            study, frozen = replace(study, recipe=before.recipe), True
            notes.append(
                f"{study.root} keeps the results of an earlier version of aupt, as some are"
                f" corrected or cannot be made again. For new ones, {ELSEWHERE}"
            )
        else:
            raise InputError(
                f"{_difference(study, outdated)}, and one folder is one study. Use the same"
                f" settings, or {ELSEWHERE}. These results cannot be made again:",
                *obstacles[:_OBSTACLES_SHOWN],
            )

    scheduler = Scheduler(before, study, requested, recipe if frozen else None)
    groups = [scheduler.schedule(group) for group in study.groups()]
    study = replace(study, members=[scheduler.members[m.name] for m in study.members])
    notes += _changes(before, study, requested)
    return Plan(study, groups, failures, notes, _outdates_results(before, study))


def _checksum_of_model(recipe: Mapping[str, Any]) -> str | None:
    return recipe.get("model", {}).get("sha256")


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
                study.with_signatures(member, member.clip())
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
