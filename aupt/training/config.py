"""From Hydra's overrides to ``Settings``, with a line of advice for each kind of mistake."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from importlib.resources import files
from inspect import signature
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_module
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.types import RunMode
from hydra.utils import get_class
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from aupt.errors import UsageError
from aupt.training.settings import Settings

CONFIG_MODULE = "aupt.conf"
_DATA = Path(str(files(CONFIG_MODULE)), "data")
_GROUPS = ("data", "test_data", "features", "selection", "experiment", "hydra/launcher")
_NOT_FOR_A_DATABASE = {
    **{name: f"set {name} by itself" for name in ("aus", "folds", "seed", "window")},
    **dict.fromkeys(("augment", "batch_size", "num_workers"), "it is for your own networks"),
    "levels": "set intensity.levels",
    "test_fold": "every fold is tested",
}
"""Arguments of a data module that are refused as ``data.NAME``, each with the advice to give."""
_FOR_ADAPTING = ("data", "aus", "seed", "unchecked", "trainer")

# Whatever `data=` can be, `test_data=` can be too.
for _option in _DATA.glob("*.yaml"):
    ConfigStore.instance().store(
        _option.stem, {"defaults": [f"/data/{_option.stem}@_here_"]}, "test_data"
    )


def load_settings(overrides: Sequence[str] = ()) -> Settings:
    """Apply overrides such as ``"window=15"`` to ``conf/config.yaml``, or raise ``UsageError``."""
    if isinstance(overrides, str):
        raise UsageError(f"overrides must be a list, as [{overrides!r}]")
    with configured(overrides):
        config = compose("config", list(overrides), return_hydra_config=True)
        if config.hydra.mode == RunMode.MULTIRUN:
            raise UsageError(
                "this experiment is a sweep; run it with aupt evaluate, without --model"
            )
        return settings_from(config)


def settings_from(config: DictConfig) -> Settings:
    """Check a composed config, and give its values their types."""
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    with _validated():
        settings = TypeAdapter(Settings).validate_python(OmegaConf.to_container(own, resolve=True))
    return replace(
        settings,
        data=_typed_options("data", settings.data),
        test_data=_typed_options("test_data", settings.test_data),
    )


def keys_of(overrides: Sequence[str], among: Collection[str]) -> list[str]:
    """Return the keys of the overrides that set one of these settings, or a part of one."""
    keys = (override.lstrip("+~").partition("=")[0] for override in overrides)
    return [key for key in keys if any(f"{key}.".startswith(f"{name}.") for name in among)]


def check_for_adapting(overrides: Sequence[str]) -> None:
    """Raise ``UsageError`` for a setting that adapting a model would ignore."""
    if unused := [one for one in overrides if not keys_of([one], among=_FOR_ADAPTING)]:
        raise UsageError(
            f"{unused[0]} would have no effect, as an adapted model keeps the features and methods"
            f" of its base; you can set {', '.join(_FOR_ADAPTING)}"
        )


@contextmanager
def configured(overrides: Sequence[str]) -> Iterator[Any]:
    """Yield a Hydra instance for aupt's configs, and turn its errors into ``UsageError``."""
    # The caller may be a Hydra app, and gets its own back afterwards.
    theirs, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
    try:
        with initialize_config_module(CONFIG_MODULE, "aupt", version_base="1.3"):
            try:
                yield GlobalHydra.instance().hydra
            except (HydraException, OmegaConfBaseException) as error:
                raise UsageError(_advice(error, overrides)) from None
    finally:
        GlobalHydra.instance().hydra = theirs


def _advice(error: Exception, overrides: Sequence[str]) -> str:
    if isinstance(error, MissingConfigException):
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        advice = f"there is no {group}={name}; choose from {', '.join(error.options or ())}"
        if group == "hydra/launcher" and (extra := re.match("joblib|submitit", name)):
            advice += f', or in the clone run pip install ".[{extra[0]}]"'
        return advice
    if isinstance(error, OverrideParseException):
        return f"cannot read {error.override!r}; write KEY=VALUE, as aus=[12,45]"
    return next(_mistakes(overrides), str(error).splitlines()[0])


def _mistakes(overrides: Sequence[str]) -> Iterator[str]:
    """Compare the overrides with the settings that the chosen database and launcher have."""
    pairs = (override.partition("=") for override in overrides)
    groups = [f"{key}={name}" for key, _, name in pairs if key in _GROUPS and name.isidentifier()]
    config = compose("config", groups, return_hydra_config=True)
    keys = [*_keys(OmegaConf.to_container(config)), *_GROUPS]
    parsed = OverridesParser.create().parse_overrides(list(overrides))
    for override in parsed:
        key, is_added = override.key_or_group, override.is_add() or override.is_force_add()
        if override.is_add() and key in keys:
            yield f"{key} is a setting already; write it without the +"
        elif key not in keys and not is_added:
            is_basic = config.hydra.runtime.choices["hydra/launcher"] == "basic"
            if key.startswith("hydra.launcher.") and is_basic:
                yield f"{key} needs a launcher that has it, such as hydra/launcher=joblib"
            own = [name for name in keys if name.startswith("hydra.") == key.startswith("hydra.")]
            yield _unknown_key(key, list(dict.fromkeys(name for name in own if name != "hydra")))
    for override in (override for override in parsed if override.is_sweep_override()):
        key, _, values = str(override.input_line).partition("=")
        yield (
            f"{key} has several values: write a list as {key}=[{values}], or sweep over them with"
            " aupt evaluate --multirun"
        )


def _unknown_key(key: str, keys: Sequence[str]) -> str:
    parent = key.rpartition(".")[0]
    while parent and not any(name.startswith(f"{parent}.") for name in keys):
        parent = parent.rpartition(".")[0]
    siblings = [name for name in keys if name.rpartition(".")[0] == parent]
    likely = [name for name in keys if name.casefold().endswith(f".{key.casefold()}")]
    guess = (likely or get_close_matches(key, keys, 1, 0.75))[:1]
    ask = "".join(f"did you mean {name}? Else " for name in guess)
    return f"there is no setting {key}; {ask}choose from {', '.join(siblings)}"


def _keys(node: object, prefix: str = "") -> Iterator[str]:
    for name, child in node.items() if isinstance(node, dict) else ():
        if not name.startswith("_"):
            yield prefix + name
            yield from _keys(child, f"{prefix}{name}.")


def _typed_options(group: str, config: dict[str, Any]) -> dict[str, Any]:
    """Check a database's settings against its data module's signature, which starts with a path."""
    if config == OmegaConf.load(_DATA / "manifest.yaml"):
        return config  # Importing the module would make `aupt extract` wait for Lightning.
    module = get_class(config["_target_"])
    _, *parameters = signature(module, eval_str=True).parameters.values()
    types = {"_target_": str} | {parameter.name: parameter.annotation for parameter in parameters}
    typed = {}
    for name, value in config.items():
        if name in _NOT_FOR_A_DATABASE:
            raise UsageError(f"{group}.{name} would have no effect; {_NOT_FOR_A_DATABASE[name]}")
        if name not in types:
            raise UsageError(f"there is no setting {group}.{name}")
        with _validated(group, name):
            typed[name] = TypeAdapter(types[name]).validate_python(value)
    return typed


@contextmanager
def _validated(*within: str) -> Iterator[None]:
    def key(fault: ErrorDetails) -> str:
        # Beside the keys, a location holds indices and the names of a union's members.
        parts = map(str, (*within, *fault["loc"]))
        return ".".join(p for p in parts if p.isidentifier() and p not in ("int", "float", "str"))

    try:
        yield
    except ValidationError as error:
        first, *_ = faults = error.errors()
        wanted = [_wanted(fault) for fault in faults if key(fault) == key(first)]
        advice = " or ".join([wanted[0], *(text.removeprefix("should be ") for text in wanted[1:])])
        if first["type"] == "unexpected_keyword_argument":
            advice = f"there is no setting {key(first)}"
        elif first["type"] == "missing" and isinstance(first["loc"][-1], str):
            advice = f"{key(first)} needs a value"
        elif not isinstance(first["input"], dict):
            advice = f"{key(first)}={first['input']}: {advice}"
        raise UsageError(advice) from None


def _wanted(fault: ErrorDetails) -> str:
    """Pydantic's message, in the words of the command line."""
    if fault["type"] == "dataclass_type":
        return f"is a group of settings; set one of them as {fault['loc'][-1]}.KEY=VALUE"
    if fault["type"] in ("tuple_type", "sequence_str", "is_instance_of"):
        return "should be a list in brackets"
    if fault["type"] == "missing":
        return "has too few values"
    text = re.sub(
        r"^(Value error,|Input|Tuple) |, (unable to|got a) .*| after validation", "", fault["msg"]
    )
    return text.replace("a valid integer", "a whole number").replace("a valid ", "a ")
