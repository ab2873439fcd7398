"""Sorting the face detections of another program into people, by their place in the picture."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs import runs
from aupt.formats.scores.signals import Values

Rows = NDArray[np.int64]

CONFIDENT = 0.75
"""A detection with less confidence can continue a person, but is no proof of one."""
_SAME_FACE = 0.4
"""Two boxes of one frame show one face if their centres are closer than this share of its size."""
_MIN_DETECTIONS = 5


@dataclass(frozen=True)
class Detections:
    """The faces that a program found in a video, a row for each face in each frame."""

    frames: NDArray[np.int64]
    """(N,) the frame of each row."""
    boxes: Values
    """(N, 3) the centre's x and y and the face's size, in any one unit."""
    confidence: Values
    """(N,) from 0 to 1."""
    ids: NDArray[np.int64]
    """(N,) the number that the program's own tracker gave the face, or 0 if it has no tracker."""


def find_people(detections: Detections) -> tuple[dict[int, Rows], list[str]]:
    """Group detections into people, leaving out doubled boxes and false alarms.

    Boxes are linked into tracks by their place. Tracks that are too brief or too doubtful are
    dropped, and those that never share a frame are joined, as when a person changes seats.

    Returns:
        Each person's rows in the order of their frames, by the person's number, and notes for the
        user. The number is the first id that the person had or, if that is taken, a free one.
    """
    distinct = _without_duplicates(detections)
    tracks = _link(detections, distinct)
    counts = [np.count_nonzero(detections.confidence[rows] >= CONFIDENT) for rows in tracks]
    enough = min(_MIN_DETECTIONS, max(counts, default=0) / 10)
    tracks = [rows for rows, count in zip(tracks, counts, strict=True) if count >= enough]
    people = _numbered(detections, _join(detections, tracks))

    notes = []
    if doubled := len(detections.frames) - len(distinct):
        notes.append(f"left out {doubled} of its rows, which repeat a face of the same frame")
    if stray := len(distinct) - sum(map(len, tracks)):
        notes.append(f"left out {stray} of its rows, whose face is too brief or too doubtful")
    if tracks and not enough:
        notes.append(f"no face was detected with a confidence of {CONFIDENT} or more")
    for number, rows in people.items():
        if len(jumps := rows[1:][_jumps(detections.boxes[rows])]):
            notes.append(
                f"face {number} jumps to another place at frame {detections.frames[jumps[0]]};"
                " check that it is still the same person"
            )
    return people, notes


def _without_duplicates(detections: Detections) -> Rows:
    """Non-maximum suppression: the rows by frame, with only the most confident box of a face."""
    order = np.lexsort((-detections.confidence, detections.frames))
    frames, boxes = detections.frames[order], detections.boxes[order]
    keep = np.ones(len(order), bool)
    for lag in range(1, np.bincount(frames).max(initial=0)):
        stronger, weaker = boxes[:-lag], boxes[lag:]
        near = _distance(stronger, weaker) < _SAME_FACE * np.maximum(stronger, weaker)[:, 2]
        keep[lag:] &= ~(near & (frames[:-lag] == frames[lag:]))
    return order[keep]


def _link(detections: Detections, rows: Rows) -> list[Rows]:
    """Tracks, by first frame and then from the left.

    A box continues the track that was last seen nearest to it, within the face's own size.
    """
    rows = rows[np.lexsort((detections.boxes[rows, 0], detections.frames[rows]))]
    frames, boxes = detections.frames[rows], detections.boxes[rows]
    if len(rows) and np.diff(frames).all() and not _jumps(boxes).any():
        return [rows]  # The usual file, with one face, needs no loop over its frames.
    centres, sizes = (boxes[:, 0] + 1j * boxes[:, 1]).tolist(), boxes[:, 2].tolist()
    tracks: list[list[int]] = []
    for first, last in runs(frames):
        unmatched = list(range(first, last + 1))
        pairs = [
            (distance, box, index)
            for box in unmatched
            for index, track in enumerate(tracks)
            if (distance := abs(centres[box] - centres[track[-1]])) <= sizes[box]
        ]
        for _, box, index in sorted(pairs):
            if box in unmatched and tracks[index][-1] < first:
                tracks[index].append(box)
                unmatched.remove(box)
        tracks += [[box] for box in unmatched]
    return [rows[track] for track in tracks]


def _join(detections: Detections, tracks: list[Rows]) -> list[Rows]:
    """Give each track to the nearest person who had its id and is absent from all its frames."""
    frames, boxes, ids = detections.frames, detections.boxes, detections.ids
    people: list[Rows] = []
    for track in tracks:
        start, distances = track[0], {}
        for index, rows in enumerate(people):
            if ids[start] in ids[rows] and not np.isin(frames[track], frames[rows]).any():
                last_seen = rows[np.searchsorted(frames[rows], frames[start]) - 1]
                distances[index] = float(_distance(boxes[last_seen], boxes[start]))
        if distances:
            index = min(distances, key=distances.__getitem__)
            rows = np.concatenate([people[index], track])
            people[index] = rows[frames[rows].argsort()]
        else:
            people.append(track)
    return people


def _numbered(detections: Detections, people: list[Rows]) -> dict[int, Rows]:
    first_ids = [int(detections.ids[rows[0]]) for rows in people]
    free = (number for number in range(len(people)) if number not in first_ids)
    numbered: dict[int, Rows] = {}
    for first_id, rows in zip(first_ids, people, strict=True):
        numbered[next(free) if first_id in numbered else first_id] = rows
    return {number: numbered[number] for number in sorted(numbered)}


def _jumps(boxes: Values) -> NDArray[np.bool_]:
    """(N - 1,) whether each box is further from the one before than the face is large."""
    return _distance(boxes[:-1], boxes[1:]) > boxes[1:, 2]


def _distance(a: Values, b: Values) -> Values:
    return np.hypot(a[..., 0] - b[..., 0], a[..., 1] - b[..., 1])
