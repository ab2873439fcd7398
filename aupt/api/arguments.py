"""Checking the arguments of the public functions against their annotations."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, wraps
from inspect import signature
from pathlib import Path
from types import GenericAlias
from typing import Any, ParamSpec, TypeVar, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from aupt.errors import UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Make a function raise ``UsageError`` for an argument that its annotation does not allow."""

    @cache
    def adapter(name: str) -> TypeAdapter:
        config = ConfigDict(arbitrary_types_allowed=True)
        # In a tuple, as pydantic takes no config for a bare dataclass.
        wrapped: Any = GenericAlias(tuple, get_type_hints(function)[name])
        return TypeAdapter(wrapped, config=config)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        bound = signature(function).bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name == "self" or value is signature(function).parameters[name].default:
                continue
            try:
                (valid,) = adapter(name).validate_python((value,))
                # The items of an Iterable are checked only as they are read.
                bound.arguments[name] = list(valid) if isinstance(valid, Iterator) else valid
            except ValidationError as error:
                raise UsageError(_explain(name, value, error, function)) from None
        return function(*bound.args, **bound.kwargs)

    return call


def as_paths(inputs: Paths) -> list[Path]:
    """Return one path or several as a list."""
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    if not paths:
        raise UsageError("give at least one file or folder")
    return [Path(path) for path in paths]


def _explain(name: str, value: Any, error: ValidationError, function: Callable[..., Any]) -> str:
    shown = repr(value) if isinstance(value, str | int | float | None) else type(value).__name__
    wanted = {fault["msg"].removeprefix("Input ") for fault in error.errors()}
    if error.errors()[0]["type"] == "sequence_str":
        wanted = {f"should be a list, as [{value!r}]"}
    public = function.__qualname__.removesuffix(".__init__")
    advice = f"it {wanted.pop()}" if len(wanted) == 1 else f"see help(aupt.{public})"
    return f"{name} cannot be {shown}; {advice}"
