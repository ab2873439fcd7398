"""The vocabulary that every other folder shares: AUs, phases, levels, events and codings."""

from aupt.facs.coding import Coding, Segment
from aupt.facs.events import Event, find_events
from aupt.facs.levels import SCALES, Level, parse_level, to_scale
from aupt.facs.phases import Phase, Phases, runs
from aupt.facs.units import Region, describe_au, parse_au, region_of, sort_aus

__all__ = [
    "SCALES",
    "Coding",
    "Event",
    "Level",
    "Phase",
    "Phases",
    "Region",
    "Segment",
    "describe_au",
    "find_events",
    "parse_au",
    "parse_level",
    "region_of",
    "runs",
    "sort_aus",
    "to_scale",
]
