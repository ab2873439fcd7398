"""A label file of any kind, as a ``Coding``."""

from pathlib import Path

from aupt.facs import Coding, Times
from aupt.formats.event_table import is_event_header, read_event_table
from aupt.formats.table import read_table


def read_labels(path: Path, time_s: Times) -> Coding:
    """The labels of the video whose frames are at ``time_s``."""
    table = read_table(path, is_event_header, "au and start_frame or start_s")
    return read_event_table(table, time_s)
