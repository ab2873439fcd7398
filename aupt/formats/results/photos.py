"""The rows of ``photos.csv``: those of ``frames.csv``, without what needs time."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

PHOTOS = "photos.csv"

PhotoRow = dict[str, Any]
"""One face in one photograph, as plain JSON values by column."""


def photo_rows(frames: pd.DataFrame) -> list[PhotoRow]:
    """Convert the ``frames`` of a photograph's result to a row per face."""
    return [
        {name: cell for name, cell in row.items() if not _needs_time(name)}
        for row in json.loads(frames.to_json(orient="records"))
    ]


def photos_table(rows: Mapping[str, Iterable[PhotoRow]]) -> pd.DataFrame:
    """Join the rows of many photographs, given by name. Cells that a row lacks are empty."""
    table = pd.DataFrame([{"photo": name} | row for name, own in rows.items() for row in own])
    return table.astype({name: _dtype(name) for name in table.columns[1:]})


def _needs_time(column: str) -> bool:
    return column in ("frame", "time_s") or column.endswith("_phase")


def _dtype(column: str) -> str:
    kinds = {"face": "int64", "tracked": "Int64", "active": "Int64", "level": "object"}
    return kinds.get(column.rpartition("_")[2], "float64")
