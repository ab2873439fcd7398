"""The ``aupt`` command. Each command imports what it needs when it runs, so help is quick."""

import io
import sys
import warnings
from typing import Annotated

import typer

from aupt import __version__
from aupt.cli import check, evaluate, extract, inspect, predict, review, study, train
from aupt.errors import InputError, UsageError

_INTERRUPTED = 130
"""Typer's status after Ctrl-C."""
_GPU_FULL = ("CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
"""How CUDA itself, cuBLAS and cuDNN say so."""

app = typer.Typer(
    help="Facial Action Unit events from video: onset, apex, offset and intensity.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(predict.demo, predict.predict, review.review, study.summarize, study.segment, study.compare),
    *(extract.extract, inspect.inspect, train.train, evaluate.evaluate, extract.cache),
    check.check,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"aupt {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main(arguments: list[str] | None = None) -> None:
    """Exits with 0 if all was done, 1 if some input failed, and 2 after wrong usage."""
    # Redirected output on Windows has a code page that lacks most letters.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            app(arguments, prog_name="aupt")
    except SystemExit as stopped:
        if stopped.code == _INTERRUPTED:
            print("\nInterrupted. What was finished is kept.", file=sys.stderr)
        raise
    except (InputError, UsageError, OSError) as error:
        text = str(error)
        if isinstance(error, OSError) and error.strerror:
            text = ": ".join(map(str, filter(None, (error.filename, error.strerror.lower()))))
        for line in text.splitlines():
            print(f"error: {line}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except (MemoryError, RuntimeError) as error:
        if (advice := _advice(error)) is None:
            raise
        print(f"error: {advice}", file=sys.stderr)
        sys.exit(1)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """One plain line, since the file and the line of code mean nothing to a command's user."""
    print(f"warning: {' '.join(str(message).split())}", file=sys.stderr)


def _advice(error: Exception) -> str | None:
    """For the machine's faults, which libraries report in words or by types too heavy to import."""
    if type(error).__name__ == "OutOfMemoryError" or any(
        words in str(error) for words in _GPU_FULL
    ):
        return "the GPU is out of memory; free it, or run on the CPU"
    if type(error).__name__ == "BrokenProcessPool":
        return (
            "a worker was killed, perhaps for lack of memory; finished files are kept. Set"
            " OMP_NUM_THREADS to use fewer cores"
        )
    if isinstance(error, MemoryError) or "DefaultCPUAllocator" in str(error):
        return "out of memory"
    if "no locator available" in str(error):
        return (
            "neither aupt's folder nor your home folder can be written, so compiled code cannot be"
            " kept; set NUMBA_CACHE_DIR to a folder of your own"
        )
    return None
