"""Which of a study's results a run must make, in groups that share a resting face."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from aupt.errors import InputError, Problems
from aupt.formats.clip import Clip
from aupt.study.fileset import ELSEWHERE
from aupt.study.members import Member, Study
from aupt.study.outputs import JobReport, Origin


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


class Scheduler:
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
        if not (group.requested or any(study.is_of_other_recipe(m) for m in members)):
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
                        study.with_signatures(other, clips[other.name])
                    group.pending[member.name] = origin
                elif member.name in self._requested:
                    group.report.skipped.append(member.name)
            group.report.add(JobReport(failures=problems))
        return group

    def _refreshed(self, member: Member, clip: Clip) -> Member:
        """A video that was not asked for may be out of reach, and then its result stands."""
        unreadable = replace(member, signature="") if member.name in self._requested else member
        return self._study.signed(member, clip) or unreadable

    def _check(self, member: Member, clip: Clip) -> None:
        """Raise ``InputError`` if the result cannot be made. One that cannot be replaced stays."""
        try:
            self._study.outputs.check_unedited(member.name)
            if self._lacks_model:
                raise InputError(
                    f"{clip.video.path}: {self._study.root} was made with an earlier starter model,"
                    f" whose results must not be mixed with this one's; {ELSEWHERE}"
                )
        except InputError as error:
            earlier = self._earlier.get(member.name)
            if not (earlier and self._before.has_result(earlier)):
                raise
            self.members[member.name] = earlier
            raise InputError(
                *(f"{line}. The tables keep its result" for line in error.args)
            ) from None
        self._study.with_signatures(member, clip)
