"""``aupt.evaluate``: from a labelled corpus to measures, predictions and a report."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from aupt.api.arguments import PathLike, checked
from aupt.api.data import Data
from aupt.api.experiment import TESTING_SETTINGS, Experiment
from aupt.api.sweep import run_sweep
from aupt.data import CorpusModule
from aupt.errors import UsageError
from aupt.model.model import Model
from aupt.progress import Progress, as_progress
from aupt.report.evaluation import Evaluation, SweepResults
from aupt.study.evaluation_folder import EvaluationFolder
from aupt.training.config import keys_of, load_settings
from aupt.training.module import AUModule
from aupt.training.networks import Networks
from aupt.training.sweep import plan_sweep


@checked
def evaluate(
    data: Data,
    output: PathLike | None = None,
    overrides: Sequence[str] = (),
    *,
    test: Data | None = None,
    model: PathLike | Model | Networks | None = None,
    multirun: bool = False,
    progress: bool | Progress = False,
) -> Evaluation | SweepResults:
    """Measure a detector on people it has not seen. By default, cross-validate by subject.

    This is ``aupt evaluate``.

    Args:
        data: A manifest, a database's root with ``data=NAME`` in the overrides, or a data module.
        output: A folder for ``metrics.csv``, the predictions and ``report.html``.
        overrides: Settings, as ``["folds=3", "window=15"]``. See ``conf/config.yaml``.
        test: Train on all of ``data``, and test on this corpus.
        model: Train nothing, and test this. "starter", a ``.aupt`` file or what ``aupt.train``
            returned is tested on all of ``data``. Your own torch module is tested on the data
            module's test fold: it takes a ``Batch``, in ``predict_step`` or ``forward``, and gives
            (B, AUs) probabilities. For cross-validation, give one per fold as ``{"1": network}``.
        multirun: Run every combination of the values in overrides such as ``"window=3,7,11"``.
        progress: Whether to show progress bars and notes.

    Returns:
        An ``Evaluation``, whose ``metrics`` and ``folds`` are tables of ``au, metric, value``.
        A sweep gives ``SweepResults``, whose tables also have a column for each swept setting.

    Raises:
        InputError: Videos or labels cannot be used, or some jobs of a sweep failed.
        UsageError: An argument or a setting is wrong.

    Example:
        >>> evaluation = aupt.evaluate("manifest.csv", overrides=["folds=3"])  # doctest: +SKIP
        >>> evaluation.metrics.query("metric == 'auc'")  # doctest: +SKIP
    """
    if model is not None and (test is not None or multirun):
        raise UsageError("--model trains nothing, so it excludes --test and --multirun")
    if isinstance(model, AUModule):
        raise UsageError(
            "test an AUModule on its test fold with Trainer.test, or on a whole other corpus with"
            " model=module.model"
        )
    for key, given in (("data", data), ("test_data", test)):
        if isinstance(given, CorpusModule) and keys_of(overrides, among=[key]):
            raise UsageError(
                f"{key}= says how to read a path; give a data module its settings directly"
            )
    experiment, progress = Experiment(data, test, model), as_progress(progress)
    if model is None and (sweep := plan_sweep(overrides, multirun)):
        with TemporaryDirectory() as scratch:  # The jobs hand over their results as files.
            return run_sweep(experiment, sweep, EvaluationFolder(Path(output or scratch)), progress)

    settings = load_settings(overrides)
    testing = keys_of(overrides, among=TESTING_SETTINGS)
    if model is not None and (unused := [o for o in overrides if not keys_of([o], among=testing)]):
        progress.note(f"The model is used as it was trained, whatever {' '.join(unused)} says")
    return experiment.run(settings, EvaluationFolder(Path(output)) if output else None, progress)
