"""``aupt summarize``, ``aupt segment`` and ``aupt compare``. None of them loads torch."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aupt.cli.importing import importing
from aupt.cli.options import RESULTS, MergeGap, MinDuration, OutputFolder, Threshold
from aupt.errors import UsageError


def summarize(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of predict or segment.")],
    intervals: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of video, start_s, end_s, condition. DIR keeps it."),
    ] = None,
    no_intervals: Annotated[
        bool, Option("--no-intervals", help="Drop the conditions that DIR has kept.")
    ] = False,
    bin: Annotated[
        float | None,
        Option(metavar="SECONDS", help="Also write summary.binned.csv, with rows per stretch."),
    ] = None,
) -> None:
    """Rebuild events.csv and summary.csv.

    Run it after shards, or after correcting a video's NAME.events.csv or NAME.eaf.
    """
    if intervals and no_intervals:
        raise UsageError("give --intervals or --no-intervals, not both")
    with importing():
        from aupt import summarize

    summarize(folder, False if no_intervals else intervals, bin=bin, progress=True)
    binned = f"{folder / 'summary.binned.csv'}, " if bin else ""
    print(f"Wrote {binned}{folder / 'summary.csv'} and {folder / 'events.csv'}")


def segment(
    inputs: Annotated[
        list[Path],
        Argument(metavar="SCORES.csv...", help="Files, folders of them, or manifests."),
    ],
    output: OutputFolder = RESULTS,
    aus: Annotated[
        str | None,
        Option(metavar="LIST|all", help="As 12,45, or combined as 6+12. By default, all."),
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="F", help="The frame rate, for files that do not hold it.")
    ] = None,
    threshold: Threshold = 0.5,
    min_duration: MinDuration = 0.0,
    merge_gap: MergeGap = 0.0,
) -> None:
    """Find events and phases in the output of OpenFace or py-feat.

    Writes the same tables and pictures as predict, without needing the videos.
    """
    with importing():
        from aupt import segment_files

    segment_files(
        inputs,
        output,
        aus=aus,
        fps=fps,
        threshold=threshold,
        min_duration=min_duration,
        merge_gap=merge_gap,
        progress=True,
    )


def compare(
    a: Annotated[Path, Argument(metavar="A", help="A label file, or a folder of them.")],
    b: Annotated[Path, Argument(metavar="B", help="Another coding of the same videos.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Also write a new CSV file.")
    ] = None,
    fps: Annotated[
        float | None, Option(metavar="F", help="The frame rate, if no frames.csv gives it.")
    ] = None,
    duration: Annotated[
        float | None, Option(metavar="S", help="The video's length, if no frames.csv gives it.")
    ] = None,
    face: Annotated[
        int | None, Option(metavar="N", min=0, help="Which face, if the files have several.")
    ] = None,
    unreviewed: Annotated[
        bool, Option("--unreviewed", help="Count results outside their reviewed marks too.")
    ] = False,
) -> None:
    """Measure the agreement of two coders, or of a coder and a model."""
    with importing():
        from aupt import compare
        from aupt.cli.tables import print_table

    table = compare(
        a, b, output, fps=fps, duration=duration, face=face, unreviewed=unreviewed, progress=True
    )
    shares = table.filter(like="reviewed_share").dropna(axis=1, how="all")
    interval = ["kappa_low", "kappa_high", "resampled"]
    print("By frame, with kappa's 95% interval:")
    print_table(table[["au", *shares, "frames", "kappa", *interval, "f1", "phase_kappa"]], 3)
    print("\nBy event:")
    print_table(table[["au", "events_a", "events_b", "matched", "event_f1"]], 3)
    print("\nIn matched events, how much later B is on average (diff), and how far off (abs):")
    print_table(table.filter(regex="^au$|_diff_|_abs_"), 3)
