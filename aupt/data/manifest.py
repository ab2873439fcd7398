"""The user's own videos and labels."""

import os

from aupt.data.base import CorpusModule
from aupt.errors import InputError
from aupt.formats.clip import Clip
from aupt.formats.manifest import read_manifest


class ManifestModule(CorpusModule):
    """``root`` is the manifest itself. ``fps`` serves folders of frames whose rows give none."""

    def __init__(self, root: str | os.PathLike[str], fps: float | None = None) -> None:
        super().__init__(root)
        self.fps = fps

    def find_clips(self) -> list[Clip]:
        if self.root.is_dir():
            raise InputError(
                f"{self.root}: this is a folder; give a manifest, or name the database as data=NAME"
            )
        return read_manifest(self.root, labelled=True, fps=self.fps)
