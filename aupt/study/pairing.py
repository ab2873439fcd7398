"""Finding the label files that two coders made of the same videos."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from unicodedata import normalize

from aupt.errors import InputError, Problems, UsageError
from aupt.formats.results.stored import ELAN, EVENTS, FRAMES, REVIEWED, nested_results, sibling_path
from aupt.formats.tables.table import TABLE_SUFFIXES, column_name
from aupt.progress import Progress
from aupt.study.members import STUDY_FILE, Study
from aupt.study.tables import ALL_EVENTS, BINNED, SUMMARY

_STUDY_FILES = {
    *(ALL_EVENTS, SUMMARY, BINNED),
    *(f"{name}.csv" for name in ("manifest", "intervals", "metrics", "folds")),
}


def stem_of(path: Path) -> Path:
    """A label file's path without its suffix, which for a result's file has two parts."""
    suffix = next((s for s in (EVENTS, FRAMES) if path.name.endswith(s)), path.suffix)
    return path.with_name(path.name.removesuffix(suffix))


def pair_files(a: Path, b: Path, progress: Progress) -> list[tuple[Path, Path]]:
    """Pair two files, or the label files of two folders by their names."""
    for path in (a, b):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    if a.is_dir() != b.is_dir():
        raise UsageError("compare takes two files or two folders")
    if not a.is_dir():
        return [(a, b)]
    first, second = _label_files(a, progress), _label_files(b, progress)
    pairs = [(first[one], second[other]) for one, other in _match_names(first, second)]
    if not pairs:
        raise InputError(
            f"{a} and {b} have no label files of the same name and subfolder; if the subfolders"
            " are named differently on purpose, compare those"
        )
    for path in sorted({*first.values(), *second.values()}.difference(*pairs)):
        progress.note(f"Left out {path}, which has no counterpart")
    return pairs


def _match_names(first: Mapping[str, Path], second: Mapping[str, Path]) -> list[tuple[str, str]]:
    """Pair equal names, and then those of which one has more folders before it than the other.

    So ``pre/p01`` goes with ``videos/pre/p01``, but never with ``post/p01``.
    """
    pairs = [(name, name) for name in first if name in second]
    spare = defaultdict(list)
    for name in sorted(second.keys() - first.keys()):
        spare[name.rpartition("/")[2]].append(name)
    for one in sorted(first.keys() - second.keys()):
        others = spare[one.rpartition("/")[2]]
        pairs += [(one, o) for o in others if one.endswith(f"/{o}") or o.endswith(f"/{one}")]
    for side, files in enumerate((first, second)):
        for name, count in Counter(pair[side] for pair in pairs).items():
            if count > 1:
                raise InputError(
                    f"{files[name]}: {count} files of the other folder have this name; put it into"
                    " a subfolder named as theirs is"
                )
    return pairs


def _study_root(folder: Path) -> Path | None:
    """The folder of results that a folder is, or lies in."""
    folder = folder.resolve()
    return next((root for root in (folder, *folder.parents) if (root / STUDY_FILE).exists()), None)


def _outdated_results(folder: Path) -> set[Path]:
    """The ``events.csv`` files in or around a folder that their study no longer counts."""
    if not (root := _study_root(folder)):
        return set()
    study = Study.read(root)
    outdated = [member.name for member in study.members if not study.has_result(member)]
    return {root / f"{name}{EVENTS}" for name in (*outdated, *study.removed)}


def subjects_in(path: Path) -> dict[Path, str]:
    """Who is in each video of the study that a path lies in, by the resolved ``events.csv``."""
    if not (root := _study_root(path)):
        return {}
    subjects = {}
    for member in Study.read(root).members:
        # aupt segment keeps the subject only among the manifest's columns.
        cells = {column_name(title): cell for title, cell in member.columns.items()}
        if subject := member.subject or cells.get("subject"):
            subjects[root / f"{member.name}{EVENTS}"] = subject.casefold()
    return subjects


def video_of(path: Path) -> Path | None:
    """The video that a result was made from. An ELAN file's times depend on which it is."""
    if not (is_result(path) and (root := _study_root(path.parent))):
        return None
    name = stem_of(path.parent.resolve() / path.name).relative_to(root).as_posix()
    origin = Study(root).outputs.origin(name)
    return Path(origin.source) if origin and "model" in origin.recipe else None


def _label_files(folder: Path, progress: Progress) -> dict[str, Path]:
    """The label files by name. The files of one result count as its ``events.csv``."""
    named, problems = defaultdict(list), Problems()
    found, nested = sorted(folder.rglob("*")), nested_results(folder)
    # By default aupt evaluate puts its predictions of the same videos into the same folder.
    own = [path for path in found if not any(map(path.is_relative_to, nested))]
    for path in own if any(map(is_result, own)) else found:
        below = path.relative_to(folder)
        hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in below.parts)
        is_marks = path.with_suffix(".csv").name.endswith(REVIEWED)
        if path.suffix.lower() in {ELAN, *TABLE_SUFFIXES} and not (hidden or is_marks):
            named[normalize("NFC", stem_of(below).as_posix()).casefold()].append(path)
    files, outdated = {}, _outdated_results(folder)
    for name, paths in named.items():
        paths = [path for path in paths if not path.name.endswith(FRAMES)] or paths
        if result := [path for path in paths if is_result(path)]:
            if result[0].resolve() in outdated:
                progress.note(f"Left out {result[0]}, which is outdated or has left its study")
            else:
                files[name] = result[0]
        elif len(paths) > 1:
            problems.append(f"{paths[0]} and {paths[1].name} label the same video; keep one")
        elif paths[0].name not in _STUDY_FILES:
            files[name] = paths[0]
    problems.raise_any()
    return files


def is_result(path: Path) -> bool:
    """Whether a file is the ``events.csv`` of a result, with its ``frames.csv`` beside it."""
    return path.name.endswith(EVENTS) and sibling_path(stem_of(path), FRAMES).exists()
