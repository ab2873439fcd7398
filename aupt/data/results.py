"""A folder of results as a corpus: its labels are the events that a person has reviewed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from aupt.data.base import CorpusModule
from aupt.data.clips import TrackedClip
from aupt.errors import InputError, Problems
from aupt.facs import Coding, Phase, Times
from aupt.formats.clip import Clip
from aupt.formats.labels.builder import CodingBuilder
from aupt.formats.results.corrections import read_corrected
from aupt.formats.results.stored import REVIEWED, StoredFace, sibling_path
from aupt.formats.tables.table import SPREADSHEET_SUFFIXES
from aupt.pipeline.resting_face import find_resting_faces
from aupt.pipeline.stream import read_trajectories
from aupt.study.members import Member, Study
from aupt.study.tables import some_names


@dataclass(frozen=True, kw_only=True)
class _NumberedFace(Clip):
    """One of the faces that ``predict --faces`` followed."""

    number: int
    followed: int

    @property
    def faces(self) -> int:
        return self.followed


@dataclass(eq=False, kw_only=True)
class ResultsModule(CorpusModule):
    """The videos of a folder of results, labelled with their corrected events.

    An AU is known only where it is marked as reviewed and was observed. Subjects, sides and neutral
    faces are those that the study has. A reviewed subject's other videos come along without labels,
    so that the resting face is the one that ``predict`` finds.

    Args:
        root: The folder that ``aupt predict`` wrote.

    The other arguments are those of every ``CorpusModule``, such as ``folds`` and ``window``.
    """

    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        study = Study.read(self.root).with_copied_results()
        if study.recipe and "model" not in study.recipe:
            raise InputError(
                f"{self.root}: these results are from aupt segment, so their videos are not known;"
                " list the videos and their events.csv in a manifest"
            )
        reviewed: dict[str, list[Clip]] = {}
        for member in filter(study.has_result, study.members):
            with problems.at(self.root / member.name):
                if clips := list(self._reviewed_clips(member)):
                    reviewed[member.name] = clips
        if not reviewed and not problems:
            raise InputError(
                f"{self.root}: nothing is marked as reviewed, and the model's own events would"
                f" teach nothing; mark what you have checked in aupt review, or in NAME{REVIEWED}"
            )
        for group in (own for own in study.groups() if any(m.name in reviewed for m in own)):
            for member in filter(study.has_result, group):
                if member.name in reviewed:
                    yield from reviewed[member.name]
                elif Path(member.source).exists():
                    yield replace(member.clip(), labels=_unlabelled)
        unnamed = [m.name for m in study.members if m.name in reviewed and not m.subject]
        if len(unnamed) > 1:
            self.notes.add(
                f"No subject is known for {some_names(unnamed)}, so each counts as another person."
                " If that is wrong, predict from a manifest that names them"
            )

    def tracked_clips(self) -> list[TrackedClip]:
        clips = super().tracked_clips()
        clips[:] = map(_with_own_face, clips)
        return clips

    def _reviewed_clips(self, member: Member) -> Iterator[Clip]:
        """Yield a clip for each face of the video of which anything was reviewed."""
        marks = sibling_path(stem := self.root / member.name, REVIEWED)
        # Marks that were saved as a spreadsheet are an error, which reading them reports.
        if not any(marks.with_suffix(own).exists() for own in (".csv", *SPREADSHEET_SUFFIXES)):
            return
        stored = read_corrected(stem)
        self.notes.update(stored.notes)
        for number, face in stored.faces.items():
            if not (coding := _reviewed_coding(face)).aus:
                continue
            if not member.source:
                raise ValueError("this result was copied here, so its video is not known")
            labels = partial(_checked_length, coding, stem)
            clip = replace(member.clip(), subject=member.subject or member.name, labels=labels)
            if len(stored.faces) > 1:
                # Nothing says which face is the subject's, so each is a person of its own.
                name = f"{member.name} (face {number})"
                clip = _NumberedFace(**vars(clip), number=number, followed=len(stored.faces))
                clip = replace(clip, name=name, subject=name)
            yield clip


def _reviewed_coding(face: StoredFace) -> Coding:
    """What was not observed has no events to check, so it is unknown even if it is marked."""
    known = {au: face.reviewed[au] & face.estimates[au].observed for au in face.editable}
    aus = [au for au in known if known[au].any() and "+" not in au]
    builder = CodingBuilder(len(face.boxes), aus, Phase.NEUTRAL)
    for au in aus:
        for segment in face.segments(au):
            builder.paint(au, slice(segment.start, segment.end + 1), segment.phase, segment.level)
        builder.phases[au][~known[au]] = Phase.UNKNOWN
    return builder.coding()


def _checked_length(coding: Coding, stem: Path, time_s: Times) -> Coding:
    if len(time_s) != coding.length:
        raise ValueError(
            f"it has {len(time_s)} frames, but had {coding.length} when {stem} was predicted"
        )
    return coding


def _unlabelled(time_s: Times) -> Coding:
    return Coding(len(time_s), (), frozenset())


def _with_own_face(tracked: TrackedClip) -> TrackedClip:
    """Without a side, a clip is loaded with the first of its faces."""
    clip, cache = tracked.clip, tracked.cache
    if not isinstance(clip, _NumberedFace) or clip.number == tracked.face:
        return tracked
    followed = read_trajectories(cache.track(clip.video, clip.faces), tracked.features, tracked.fps)
    (rest,) = find_resting_faces([clip], [followed[clip.number]], cache.tracker)
    return replace(tracked, face=clip.number, trajectory=followed[clip.number], rest=rest)
