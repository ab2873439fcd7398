"""Where the cache of faces lies."""

import os
from pathlib import Path

from platformdirs import user_cache_path

ENTRY_SUFFIX = ".faces"


def cache_folder() -> Path:
    return Path(os.environ.get("AUPT_CACHE") or user_cache_path("aupt", appauthor=False)) / "faces"


def open_cache_folder() -> Path:
    """The folder, made if need be. It holds people's faces, so only its owner may enter it."""
    folder = cache_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    return folder
