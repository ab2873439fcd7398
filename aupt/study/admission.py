"""Which videos belong to a study after a run, under which names, and with what is known of them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aupt.errors import InputError, Problems, UsageError
from aupt.formats.clip import Clip
from aupt.study.fileset import ELSEWHERE
from aupt.study.members import Member, Study, copy_key
from aupt.video import open_video


def as_member(clip: Clip, inputs: Collection[Path], is_demo: bool) -> Member:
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


def from_other_inputs(before: Study, listed: Sequence[Member]) -> list[Member]:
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


def recognize(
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
        if by_file and not (clip.place or known) and (signed := before.signed(member, clip)):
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
            f" {' and '.join(known[0].listed_in)}; run that manifest instead, or {ELSEWHERE}"
        )
    return agreeing


def admit(
    before: Study, given: Iterable[tuple[Member, Clip]], failures: Problems
) -> Iterator[tuple[Member, Clip]]:
    """Leave out a mistyped path, and a video whose name another video's result has taken."""
    known = {member.source for member in before.members}
    for member, clip in given:
        with failures.at(clip.video.path):
            if member.by_itself and member.source not in known:
                clip.video.signature()
            before.outputs.check_owner(before.origin(before.signed(member, clip) or member))
            yield member, clip


def with_members(study: Study, kept: Sequence[Member], given: Sequence[Member]) -> Study:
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


def with_copies(before: Study, listed: Iterable[Member]) -> Study:
    """Return the study with the copies of its files that this run gives in their place.

    Copying a file often gives it a new date, so it is compared with the original byte for byte.
    """
    by_name, by_file = {member.name: member for member in before.members}, defaultdict(list)
    for member in before.members:
        by_file[Path(member.source).name].append(member)
    copies = dict(before.copies)
    for new in listed:
        # A video has another name if it is given by itself. Then its file's name must tell.
        namesakes = [by_name[new.name]] if new.name in by_name else by_file[Path(new.source).name]
        if len(namesakes) != 1:
            continue
        (old,) = namesakes
        for source, target, signature in (
            (old.source, new.source, old.signature),
            (old.neutral, new.neutral, old.neutral_signature),
        ):
            if signature and source != target and isinstance(target, str):
                with suppress(InputError):
                    original, copy = open_video(str(source), old.fps), open_video(target, new.fps)
                    if before.signature(original) == signature != before.signature(copy) and (
                        original.signature(content=True) == copy.signature(content=True)
                    ):
                        copies[copy_key(copy)] = signature
    return replace(before, copies=copies)
