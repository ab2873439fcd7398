"""Overrides with several values, as Hydra's sweeper combines and launches them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice, product
from math import prod
from pathlib import Path
from typing import TypeVar

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.types import RunMode
from omegaconf import DictConfig

from aupt.errors import UsageError
from aupt.training.config import configured, settings_from
from aupt.training.settings import Settings

MAX_JOBS = 1000

Done = TypeVar("Done")


@dataclass(frozen=True)
class Job:
    """One combination of the swept values."""

    swept: dict[str, str]
    """Its value of each swept setting, as in an override."""
    settings: Settings

    def __str__(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.swept.items())


@dataclass(frozen=True)
class Sweep:
    """The jobs that some overrides stand for."""

    overrides: tuple[str, ...]
    keys: tuple[str, ...]
    jobs: tuple[Job, ...]
    """In the order in which Hydra numbers them."""
    in_process: bool
    """Whether the jobs run in this process, one after another."""

    def launch(self, task: Callable[[DictConfig], Done], folder: Path) -> list[Done]:
        """Return the task's result for each job. Hydra keeps its own files in ``folder``."""
        literal = re.sub(r"(\\*)\$\{", r"\1\1\\${", str(folder))
        place = f"hydra.sweep.dir={QuotedString(literal, Quote.single).with_quotes()}"
        with configured(self.overrides) as hydra:
            overrides = [place, "hydra.sweep.subdir=.", *self.overrides]
            batches = hydra.multirun("config", task, overrides, with_log_configuration=False)
        return [job.return_value for batch in batches for job in batch]


def plan_sweep(overrides: Sequence[str], asked: bool) -> Sweep | None:
    """List and check every job. Return None unless a sweep is asked for, or a preset is one."""
    with configured(overrides) as hydra:
        whole = hydra.compose_config("config", list(overrides), RunMode.MULTIRUN).hydra
        if not asked and whole.mode != RunMode.MULTIRUN:
            return None
        preset = [f"{key}={values}" for key, values in (whole.sweeper.params or {}).items()]
        parser = OverridesParser.create(hydra.config_loader)
        parsed = parser.parse_overrides([*preset, *whole.overrides.task])
        last = {override.key_or_group: override for override in parsed}
        swept = {key: override for key, override in last.items() if override.is_sweep_override()}
        sizes = [len(list(islice(o.sweep_iterator(), MAX_JOBS + 1))) for o in swept.values()]
        if not 1 <= prod(sizes) <= MAX_JOBS:
            raise UsageError(f"a sweep has 1 to {MAX_JOBS} jobs; check {', '.join(swept)}")

        jobs = []
        for own in map(list, product(*map(_choices, last.values()))):
            values = dict(override.lstrip("+").split("=", 1) for override in own)
            config = hydra.compose_config("config", own, RunMode.RUN)
            if (config.hydra.sweeper.params or {}) != (whole.sweeper.params or {}):
                raise UsageError(f"experiment={values['experiment']} is a sweep; run it by itself")
            jobs.append(Job({key: values[key] for key in swept}, settings_from(config)))
    if len({job.settings.window == "auto" for job in jobs if job.settings.folds is None}) > 1:
        raise UsageError("window=auto has more folds by default; to compare it, give folds=N")
    launcher = whole.runtime.choices["hydra/launcher"]
    return Sweep(tuple(overrides), tuple(swept), tuple(jobs), launcher == "basic")


def _choices(override: Override) -> list[str]:
    """The overrides with one value each that an override stands for."""
    key = override.get_key_element()
    if override.is_sweep_override():
        return [f"{key}={value}" for value in override.sweep_string_iterator()]
    return [f"{key}={override.get_value_element_as_str()}"]
