"""``aupt extract`` and ``aupt cache``."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aupt.cli.importing import importing
from aupt.cli.options import RESULTS, Fps, OutputFolder, ShardText

_OVERRIDE = re.compile(r"[+~]*\w[\w./@]*=")


def extract(
    arguments: Annotated[
        list[str],
        Argument(
            metavar="INPUT... [OVERRIDE]...",
            help="Videos, folders or manifests; and settings, such as trainer.devices=4.",
        ),
    ],
    output: OutputFolder = RESULTS,
    fps: Fps = None,
    shard: ShardText = "0/1",
) -> None:
    """Write each video's features and landmarks to NAME.h5.

    aupt.load_features gives descriptors from it, for any window. Running it again skips what is
    finished.
    """
    # A file may be called take=2.mp4, so whatever exists is an input.
    overrides = [text for text in arguments if _OVERRIDE.match(text) and not Path(text).exists()]
    inputs = [text for text in arguments if text not in overrides]
    with importing():
        from aupt import extract

    extract(inputs, output, overrides, fps=fps, shard=shard, progress=True)


def cache(
    clear: Annotated[bool, Option("--clear", help="Delete the cached faces.")] = False,
) -> None:
    """Show the cache of faces that train and evaluate keep, or clear it."""
    from rich.filesize import decimal

    from aupt.pipeline import cache_folder

    folder = cache_folder.cache_folder()
    found = cache_folder.entries(folder)
    size = sum(entry.size for entry in found)
    if clear:
        left = cache_folder.clear(folder)
        print(f"Deleted {decimal(max(size - left, 0))} from {folder}")
        if left:
            print(f"A running job is using the other {decimal(left)}; clear again when it ends")
        return
    print(f"Folder:  {folder} (AUPT_CACHE moves it)")
    print(f"Videos:  {sum(not entry.is_draft for entry in found)}")
    print(f"Size:    {decimal(size)}")
    print(f"Limit:   {decimal(cache_folder.cache_limit())} (AUPT_CACHE_GB changes it)")
