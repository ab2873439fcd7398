"""SAL (Douglas-Cowie et al. 2008). Its layout is not public, so it is given as a manifest."""

from collections.abc import Iterable
from dataclasses import dataclass

from aupt.data.base import Rate
from aupt.data.databases.database import DatabaseModule, aus
from aupt.errors import Problems
from aupt.formats.clip import Clip
from aupt.formats.manifest import read_manifest


@dataclass(eq=False, kw_only=True)
class Sal(DatabaseModule):
    fps: Rate | None = None

    title = "SAL"
    layout = ("manifest.csv, which you write, with the columns video, subject and labels",)
    usual_aus = aus("1 2 6 7 10 12 23 25 26 45")

    @property
    def protocol(self) -> str:
        return self.describe("as the manifest lists it")

    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        path = self.root if self.root.is_file() else self.expect("manifest.*")[0]
        return read_manifest(path, labelled=True, fps=self.fps, problems=problems)
