"""Where the cache of faces lies, what it holds, and how it is kept small. Needs no torch."""

import math
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from aupt.errors import UsageError

ENTRY_SUFFIX = ".faces"
DEFAULT_LIMIT_GB = 20

_OURS = re.compile(r"(?P<key>[0-9a-f]{32})\.faces|\.(?P<draft>[0-9a-f]{32})\.part\.faces")
_LOCK = re.compile(r"[0-9a-f]{32}\.lock")


@dataclass(frozen=True)
class Entry:
    """One file of the cache: a tracked video, or the draft of one that is being written."""

    path: Path
    lock: Path
    """Held by the process that is writing the entry or opening it."""
    size: int
    used_ns: int
    is_draft: bool


def cache_folder() -> Path:
    """Return the cache's folder: below ``AUPT_CACHE``, or else in the user's cache directory."""
    root = os.environ.get("AUPT_CACHE") or user_cache_path("aupt", appauthor=False)
    return Path(root).expanduser() / "aupt-faces"


def open_cache_folder() -> Path:
    """Create the cache's folder and return it. It holds faces, so only its owner may read it."""
    folder = cache_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder


def cache_limit() -> int:
    """Return the cache's size limit in bytes, which ``AUPT_CACHE_GB`` can set."""
    text = os.environ.get("AUPT_CACHE_GB") or str(DEFAULT_LIMIT_GB)
    with suppress(ValueError):
        if 0 <= (gigabytes := float(text)) < math.inf:
            return round(gigabytes * 1e9)
    raise UsageError(f"AUPT_CACHE_GB must be a number of gigabytes, as 50, not {text!r}")


def entries(folder: Path) -> list[Entry]:
    """List the cache's files, the least recently used first. Other files are ignored."""
    found = []
    for path in folder.glob(f"*{ENTRY_SUFFIX}"):
        if name := _OURS.fullmatch(path.name):
            with suppress(FileNotFoundError):
                status, lock = path.stat(), folder / f"{name['key'] or name['draft']}.lock"
                found.append(Entry(path, lock, status.st_size, status.st_mtime_ns, not name["key"]))
    return sorted(found, key=lambda entry: entry.used_ns)


def trim(folder: Path, limit: int, spare_since_ns: float = math.inf) -> int:
    """Delete the drafts of killed runs, and evict old entries until the cache fits ``limit``.

    Entries used since ``spare_since_ns`` are kept. Returns the size that remains, in bytes.
    """
    kept = [entry for entry in entries(folder) if not (entry.is_draft and _remove(entry))]
    size = sum(entry.size for entry in kept)
    for entry in kept:
        if size > limit and entry.used_ns < spare_since_ns and _remove(entry):
            size -= entry.size
    return size


def clear(folder: Path) -> int:
    """Delete every entry that no process has locked. Returns the bytes that remain."""
    left = trim(folder, limit=-1)
    for lock in folder.glob("*.lock"):
        if _LOCK.fullmatch(lock.name):
            with suppress(Timeout, PermissionError), FileLock(lock, timeout=0):
                lock.unlink()
    return left


def _remove(entry: Entry) -> bool:
    # Windows refuses while another process reads the file. Elsewhere that process reads on.
    with suppress(Timeout, PermissionError), FileLock(entry.lock, timeout=0):
        entry.path.unlink(missing_ok=True)
        return True
    return False
