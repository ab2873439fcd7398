"""``aupt review``. It loads no torch."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from aupt.cli.importing import importing


def review(
    folder: Annotated[Path, Argument(metavar="DIR", help="The results of predict or segment.")],
    port: Annotated[
        int | None,
        Option(metavar="N", min=0, max=65535, help="The port. By default, one that is free."),
    ] = None,
    no_browser: Annotated[
        bool, Option("--no-browser", help="Only print the link, as on a cluster.")
    ] = False,
    videos: Annotated[
        Path | None, Option(metavar="FOLDER", help="Where to look for videos that have moved.")
    ] = None,
) -> None:
    """Check and correct events beside the video, in your browser.

    Prints the page's link, and serves it until Ctrl-C. Each change is saved at once.
    """
    with importing():
        from aupt.review.server import serve

    def announce(link: str) -> None:
        print(link, "Open this link, and keep it to yourself. Ctrl-C stops.", sep="\n", flush=True)

    serve(folder, announce, port, not no_browser, videos)
    print(f"\nStopped. To bring the study's tables up to date, run: aupt summarize {folder}")
