"""The vocabulary that every other folder shares: AUs, phases, levels, events and codings."""

from aupt.facs.coding import EVERY_AU, Coding, Segment
from aupt.facs.combination import combine, with_combinations
from aupt.facs.estimate import Estimate
from aupt.facs.events import Event, find_events, is_truncated
from aupt.facs.levels import SCALES, Level, parse_level, place_on_scale, to_scale
from aupt.facs.phases import Phase, Phases, runs, true_runs
from aupt.facs.timing import LONGEST_STEP_S, Times, before_pause, frame_edges, frame_period, nearest
from aupt.facs.units import (
    Region,
    describe_au,
    overlap,
    parse_au,
    parse_target,
    parse_targets,
    region_of,
    sort_aus,
    split_target,
)

__all__ = [
    "EVERY_AU",
    "LONGEST_STEP_S",
    "SCALES",
    "Coding",
    "Estimate",
    "Event",
    "Level",
    "Phase",
    "Phases",
    "Region",
    "Segment",
    "Times",
    "before_pause",
    "combine",
    "describe_au",
    "find_events",
    "frame_edges",
    "frame_period",
    "is_truncated",
    "nearest",
    "overlap",
    "parse_au",
    "parse_level",
    "parse_target",
    "parse_targets",
    "place_on_scale",
    "region_of",
    "runs",
    "sort_aus",
    "split_target",
    "to_scale",
    "true_runs",
    "with_combinations",
]
