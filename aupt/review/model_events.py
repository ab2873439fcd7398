"""The model's own events, read back from ``NAME.frames.csv``, which corrections never touch."""

from pathlib import Path

import numpy as np
import pandas as pd

from aupt.facs import Event, Phase, find_events, parse_level
from aupt.formats.results.stored import StoredResult
from aupt.formats.results.tables import PHASE_NAMES, peak_frame
from aupt.formats.tables.numeric import NumericTable
from aupt.formats.tables.table import column_name
from aupt.model.events import observed_stretches
from aupt.review.changes import Annotation, Lane


def read_model_events(path: Path, frames: StoredResult) -> dict[Lane, list[Annotation]]:
    """Group the phases of a ``frames.csv`` into events again.

    Args:
        path: The file.
        frames: Its scores, from ``read_frames``.

    Returns:
        The events of each face and AU, as ``predict`` or ``segment`` wrote them.
    """
    aus = {au for face in frames.faces.values() for au in face.estimates}
    texts = [column_name(f"{au}_{kind}") for au in aus for kind in ("phase", "level")]
    cells = NumericTable(path, {"frame"}.issubset, "frame").read(["frame", "face"], texts)
    lanes = dict[Lane, list[Annotation]]()
    for number, face in frames.faces.items():
        own, rows = np.flatnonzero(cells["face"] == number), np.zeros(len(frames.time_s), int)
        rows[cells["frame"][own].astype(int)] = own
        for au, estimate in face.estimates.items():
            phases = pd.Index(PHASE_NAMES).get_indexer(cells[column_name(f"{au}_phase")][rows])
            levels, lanes[number, au] = cells[column_name(f"{au}_level")][rows], []
            for stretch in observed_stretches(frames.time_s, phases != Phase.UNKNOWN):
                for found in find_events(phases[stretch].astype(np.int8)):
                    start, end, *apex = stretch[
                        [found.start, found.end, *(found.apex or ())]
                    ].tolist()
                    event = Event(start, end, (apex[0], apex[1]) if apex else None)
                    name = levels[peak_frame(event, estimate)]
                    level = parse_level(name if isinstance(name, str) else "")
                    lanes[number, au].append(
                        Annotation(kind="event", start=start, end=end, apex=event.apex, level=level)
                    )
    return lanes
