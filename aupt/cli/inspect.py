"""``aupt inspect``."""

from aupt.cli.importing import importing
from aupt.cli.options import Data, Overrides


def inspect(data: Data, overrides: Overrides = None) -> None:
    """Show what a labelled corpus holds, and what is wrong with it."""
    with importing():
        from aupt.cli.terminal import Terminal, print_table
        from aupt.jobs.inspecting import inspect_corpus
        from aupt.training.config import load_settings, open_corpus

    found = inspect_corpus(open_corpus(load_settings(overrides or ()).data, data), Terminal())
    print(*found.remarks, found.summary, sep="\n")
    for table in (found.subjects, found.aus):
        if len(table):
            print()
            print_table(table)
    count = len(found.problems)
    print(f"\n{count or 'No'} problem{'s' * (count != 1)} found", flush=True)
    found.problems.raise_any()
