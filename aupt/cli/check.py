"""``aupt check``."""

from typing import Annotated

from typer import Exit, Option

from aupt.cli.importing import importing


def check(
    device: Annotated[str, Option(metavar="D", help="auto, cpu, cuda or cuda:N.")] = "auto",
) -> None:
    """Test that this machine gives the right answers, and how fast."""
    with importing():
        from aupt.api.check import check

    print(report := check(device, progress=True))
    if not report.passed:
        raise Exit(1)
