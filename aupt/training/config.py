"""From Hydra's overrides to ``Settings``, with a line of advice for each kind of mistake."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.utils import instantiate
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError

from aupt import conf
from aupt.data import CorpusModule
from aupt.errors import UsageError
from aupt.training.settings import Settings

CONFIG_MODULE = conf.__name__

# Whatever `data=` can be, `test_data=` can be too.
for _option in Path(conf.__file__).with_name("data").glob("*.yaml"):
    ConfigStore.instance().store(
        _option.stem, {"defaults": [f"/data/{_option.stem}@_here_"]}, "test_data"
    )


def load_settings(overrides: Sequence[str] = ()) -> Settings:
    with initialize_config_module(CONFIG_MODULE, version_base="1.3"), explained():
        return settings_from(compose("config", list(overrides)))


def settings_from(config: DictConfig) -> Settings:
    try:
        return TypeAdapter(Settings).validate_python(OmegaConf.to_container(config, resolve=True))
    except ValidationError as error:
        raise UsageError(_first_fault(error)) from None


def open_corpus(config: dict[str, Any], root: Path) -> CorpusModule:
    """The data module that ``data`` or ``test_data`` describes. Paths stay out of Hydra."""
    return instantiate(config, _partial_=True, _convert_="all")(root)


@contextmanager
def explained() -> Iterator[None]:
    """Turn Hydra's errors, which are long and speak of its internals, into one line."""
    try:
        yield
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        choices = ", ".join(error.options or ())
        raise UsageError(f"there is no {group}={name}; choose from {choices}") from None
    except OverrideParseException as error:
        raise UsageError(
            f"cannot read {error.override!r}; write KEY=VALUE, as aus=[12,45]"
        ) from None
    except (HydraException, OmegaConfBaseException) as error:
        if unknown := re.match(r"Could not override '([^']+)'", str(error)):
            raise UsageError(_unknown_key(unknown[1])) from None
        if several := re.match(r"Ambiguous value for argument '([^=]+)=(.+)'", str(error)):
            raise UsageError(
                f"{several[1]} has several values: write a list as {several[1]}=[{several[2]}],"
                " or sweep over them with aupt evaluate --multirun"
            ) from None
        raise UsageError(str(error).splitlines()[0]) from None


def _unknown_key(key: str) -> str:
    node, known = compose("config"), ""
    for part in key.split(".")[:-1]:
        if not isinstance(node.get(part), DictConfig):
            break
        node, known = node[part], f"{known}{part}."
    choices = [f"{known}{name!s}" for name in node] + ([] if known else ["experiment"])
    guess = "".join(f"did you mean {name}? Else " for name in get_close_matches(key, choices, 1))
    return f"there is no setting {key}; {guess}choose from {', '.join(choices)}"


def _first_fault(error: ValidationError) -> str:
    def key(location: tuple[int | str, ...]) -> str:
        # Beside the keys, a location holds indices and the names of a union's members.
        return ".".join(part for part in map(str, location) if part.isidentifier())

    first, *_ = faults = error.errors()
    wanted = [
        fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        for fault in faults
        if key(fault["loc"]) == key(first["loc"])
    ]
    advice = " or ".join([wanted[0], *(text.removeprefix("should be ") for text in wanted[1:])])
    if isinstance(first["input"], dict):
        return advice
    return f"{key(first['loc'])}={first['input']}: {advice}"
