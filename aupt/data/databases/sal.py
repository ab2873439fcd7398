"""SAL (Douglas-Cowie et al. 2008). Its layout is not public, so it is given as a manifest."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, parse_aus
from aupt.data.databases.finding import find
from aupt.errors import Problems
from aupt.formats.clip import Clip
from aupt.formats.manifest import read_manifest


@dataclass(eq=False, kw_only=True)
class Sal(DatabaseModule):
    """SAL: conversations with an artificial listener, listed in a manifest that you write.

    Args:
        root: The manifest, or a folder that holds it as ``manifest.csv``.
        fps: The frame rate of folders of frames whose rows give none.
    """

    fps: Rate | None = None

    title = "SAL"
    layout = ("manifest.csv, which you write, with the columns video, subject and labels",)
    usual_aus = parse_aus("1 2 6 7 10 12 23 25 26 45")

    @property
    def protocol(self) -> str:
        return self.describe("as the manifest lists it")

    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        path = self.root if self.root.is_file() else self._manifest()
        return read_manifest(path, labelled=True, fps=self.fps, problems=problems)

    def _manifest(self) -> Path:
        """The root's own, or else the one below it. Two below it that differ are refused."""
        if own := find(self.root, "manifest.*"):
            return own[0]
        return self.expect_sheet("manifest.*")
