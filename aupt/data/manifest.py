"""The user's own videos and labels."""

from collections.abc import Iterable
from dataclasses import dataclass

from aupt.data.base import CorpusModule, Rate
from aupt.errors import InputError, Problems
from aupt.formats.clip import Clip
from aupt.formats.manifest import read_manifest


@dataclass(eq=False, kw_only=True)
class ManifestModule(CorpusModule):
    """Your own videos and labels, as a manifest lists them.

    Args:
        root: The manifest: a table with the columns ``video``, ``subject`` and ``labels``.
        fps: The frame rate of the folders of frames whose rows give none.

    The other arguments are those of every ``CorpusModule``, such as ``folds`` and ``window``.

    Example:
        >>> data = ManifestModule("manifest.csv", aus=[12, 45], folds=3)
        >>> data.targets
        ('AU12', 'AU45')
    """

    fps: Rate | None = None

    def find_clips(self, problems: Problems) -> Iterable[Clip]:
        if self.root.is_dir():
            raise InputError(
                f"{self.root}: this is a folder; give a manifest, or name the database as"
                " data=NAME. A folder of results needs its hidden folder .aupt"
            )
        return read_manifest(self.root, labelled=True, fps=self.fps, problems=problems)
