"""``aupt.train``: from labelled videos to a model."""

from collections.abc import Sequence
from pathlib import Path

from aupt.api.arguments import PathLike, checked
from aupt.api.data import Data, open_data
from aupt.data import CorpusModule
from aupt.errors import UsageError
from aupt.model.model import Model
from aupt.model.storage import check_replaceable, open_model, save_model
from aupt.progress import Progress, as_progress
from aupt.training.config import check_for_adapting, keys_of, load_settings
from aupt.training.protocols import train_on_all

_ONLY_FOR_EVALUATING = ("folds", "protocol", "test_data")


@checked
def train(
    data: Data,
    output: PathLike | None = None,
    base: PathLike | Model | None = None,
    *,
    overrides: Sequence[str] = (),
    progress: bool | Progress = False,
) -> Model:
    """Train a model on all subjects of a labelled corpus, or adapt a model to them.

    This is ``aupt train``. ``aupt.evaluate`` says how good the result is.

    Args:
        data: A manifest, a folder of reviewed results, a database's root with ``data=NAME`` in the
            overrides, or a data module.
        output: A ``.aupt`` file to write the model to.
        base: The model to adapt: "starter", a ``.aupt`` file or a model. This is ``--from``.
        overrides: Settings, as ``["aus=[12,45]", "window=15"]``. See ``conf/config.yaml``.
        progress: Whether to show progress bars and notes.

    Returns:
        The model, which ``aupt.predict`` takes as ``model``. ``model.save(path)`` writes it.
        An adapted one lists each AU's F1 before and after in ``provenance.settings["changes"]``.

    Raises:
        InputError: Videos or labels cannot be used. This is found before any face is tracked.
        UsageError: An argument or a setting is wrong.

    Example:
        >>> model = aupt.train("manifest.csv", overrides=["aus=[12]"])  # doctest: +SKIP
        >>> model = aupt.train("aupt-results", base="starter")  # doctest: +SKIP
        >>> aupt.predict("clip.mp4", model=model).events  # doctest: +SKIP
    """
    settings, progress = load_settings(overrides), as_progress(progress)
    if isinstance(data, CorpusModule) and keys_of(overrides, among=["data"]):
        raise UsageError("data= says how to read a path; give a data module its settings directly")
    if base is not None:
        check_for_adapting(overrides)
        base = open_model(base)
    if unused := keys_of(overrides, among=_ONLY_FOR_EVALUATING):
        progress.note(f"All subjects are trained on; only aupt evaluate uses {', '.join(unused)}")
    if output:
        check_replaceable(Path(output))
    module = open_data(data, settings.data, settings, progress)
    module.refuse_window_settings()
    model = train_on_all(module, settings, module.device, base)
    if output:
        save_model(model, Path(output))
    return model
