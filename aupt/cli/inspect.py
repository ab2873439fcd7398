"""``aupt inspect``."""

from aupt.cli.importing import importing
from aupt.cli.options import Data, Overrides


def inspect(data: Data, overrides: Overrides = None) -> None:
    """Show what a labelled corpus holds, and what is wrong with it."""
    with importing():
        from aupt.api.data import open_data
        from aupt.cli.tables import print_table
        from aupt.data.inspection import inspect_corpus
        from aupt.progress import TerminalProgress
        from aupt.training.config import load_settings

    settings = load_settings(overrides or ())
    found = inspect_corpus(open_data(data, settings.data, settings, TerminalProgress()))
    print(*found.remarks, found.summary, sep="\n")
    for table in (found.subjects, found.aus):
        if len(table):
            print()
            print_table(table)
    count = len(found.problems)
    print(f"\n{count or 'No'} problem{'s' * (count != 1)} found", flush=True)
    found.problems.raise_any()
