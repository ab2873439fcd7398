"""Keeping a user's file that a save would outdate, or could not carry over whole."""

import re
import shutil
from collections import Counter
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from aupt.formats.atomic import atomic_write
from aupt.formats.files import read_bytes


def back_up(path: Path) -> Path:
    """Copy a file to ``NAME.bak``, or to ``NAME.bak2`` and so on if that exists, and return it."""
    names = (path.with_name(f"{path.name}.bak{n if n > 1 else ''}") for n in count(1))
    backup = next(name for name in names if not name.exists())
    with atomic_write(backup) as draft:
        shutil.copyfile(path, draft)
    return backup


def holds_more_than(path: Path, cells: Iterable[str]) -> bool:
    """Whether a CSV file has text outside these cells, such as a title above its header."""
    return bool(_words(read_bytes(path).decode("utf-8-sig")) - _words(" ".join(cells)))


def _words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text))
