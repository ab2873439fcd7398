"""``aupt.load_features``: descriptors from a feature file."""

from pathlib import Path

from aupt.api.arguments import PathLike, checked
from aupt.pipeline.stored_features import Features


@checked
def load_features(path: PathLike, window: int = 11) -> Features:
    """Open a file from ``aupt.extract``. Only the frames that you index are read.

    Args:
        path: A ``.h5`` file.
        window: How many frames a descriptor sees. LPQ and LBP of single frames ignore it.

    Returns:
        ``Features``, which reads like a (frames, features) float32 array.

    Raises:
        InputError: The file is missing or damaged, or from a newer aupt.
        UsageError: The window is shorter than the filters.

    Example:
        >>> import tempfile, aupt
        >>> (path,) = aupt.extract(aupt.DEMO_CLIP, tempfile.mkdtemp())
        >>> aupt.load_features(path, window=7)[40:60].shape
        (20, 76800)
    """
    return Features(Path(path), window)
