"""``aupt extract`` and ``aupt cache``."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aupt.cli.importing import importing
from aupt.cli.options import RESULTS, Fps, OutputFolder, ShardText
from aupt.errors import UsageError

_OVERRIDE = re.compile(r"[+~]*(?P<key>\w+)[\w./@]*=")
_KEYS = ("features", "trainer", "experiment")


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
    inputs, overrides = _split(arguments)

    with importing():
        from aupt.cli.terminal import Terminal
        from aupt.jobs.extracting import extract_files
        from aupt.jobs.sharding import Shard
        from aupt.training.config import load_settings

    part, settings = Shard.parse(shard), load_settings(overrides)
    report = extract_files(
        inputs, output, settings.features, settings.trainer, fps, part, Terminal()
    )
    if report:
        print(report.summary(output))
        report.failures.raise_any()


def _split(arguments: list[str]) -> tuple[list[Path], list[str]]:
    """A file may be called ``take=2.mp4``, so whatever exists is an input."""
    inputs, overrides = [], []
    for argument in arguments:
        if not (override := _OVERRIDE.match(argument)) or Path(argument).exists():
            inputs.append(Path(argument))
        elif override["key"] in _KEYS:
            overrides.append(argument)
        else:
            advice = {
                "window": "the file serves every window, so choose it in aupt.load_features",
                "fps": "extract keeps the video's own rate; for folders of frames give --fps",
            }.get(override["key"], f"it is no file, and extract's settings are {', '.join(_KEYS)}")
            raise UsageError(f"{argument}: {advice}")
    if not inputs:
        raise UsageError("give at least one video, folder or manifest")
    return inputs, overrides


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
