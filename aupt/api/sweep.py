"""A sweep: an evaluation for each combination of settings, launched by Hydra."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from aupt.api.experiment import Experiment
from aupt.data import CorpusModule
from aupt.errors import InputError, Problems, UsageError
from aupt.formats.results.tables import write_csv
from aupt.progress import SILENT, Progress
from aupt.report.evaluation import SweepResults
from aupt.report.sweep import plot_phase_f1, plot_sweep
from aupt.study.evaluation_folder import EvaluationFolder, json_writer
from aupt.study.fileset import Writer
from aupt.training.config import settings_from
from aupt.training.sweep import Sweep

_PLOTS = {
    "sweep.png": ("2AFC", ["auc"]),
    "sweep-phases.png": ("mean F1 of onset, apex, offset", ["f1_onset", "f1_apex", "f1_offset"]),
    "sweep-levels.png": ("level AUC", ["auc_level"]),
}
_EACH_PHASE = "sweep-each-phase.png"


def run_sweep(
    experiment: Experiment, sweep: Sweep, folder: EvaluationFolder, progress: Progress
) -> SweepResults:
    """Check all jobs, run them, and gather their tables. If one fails, the others are finished."""
    folder.check(["sweep.csv", *_PLOTS, _EACH_PHASE, folder.run_name])
    _check_jobs(experiment, sweep, folder, progress)
    folder.write({})
    folder.clear_jobs()

    absolute = EvaluationFolder(folder.root.absolute())
    task = _Task(experiment, absolute, progress if sweep.in_process else SILENT)
    progress.note(f"Jobs to run: {len(sweep.jobs)}. Their results go to {folder.root / 'jobs'}")
    try:
        causes = sweep.launch(task, absolute.launcher)
    except Exception as error:  # A launcher's own, as when a job is killed for its memory.
        causes = [[f"the launcher stopped: {_described(error)}"]] * len(sweep.jobs)
    return _gather(experiment, sweep, folder, causes)


def _check_jobs(
    experiment: Experiment, sweep: Sweep, folder: EvaluationFolder, progress: Progress
) -> None:
    """Find what is wrong with the labels, or with any job's folds, AUs or folder."""
    read: dict[str, list[CorpusModule]] = {}
    for number, job in enumerate(sweep.jobs):
        corpora = experiment.open(job.settings, progress)
        # Jobs that read a corpus in the same way share its labels, so it is decoded only once.
        first = read.setdefault(repr((job.settings.data, job.settings.test_data)), corpora)
        for corpus, same in zip(corpora, first, strict=True):
            corpus.labelled = same.labelled
        experiment.plan(corpora, job.settings)
        folder.job(number).check_evaluation(own.clip.name for own in corpora[-1].labelled)


@dataclass(frozen=True)
class _Task:
    """What a launcher calls for each job, perhaps on another machine."""

    experiment: Experiment
    folder: EvaluationFolder
    progress: Progress

    def __call__(self, config: DictConfig) -> list[str]:
        """Return why the job failed, if it did."""
        number = HydraConfig.get().job.num
        try:
            settings = settings_from(config)
            corpora = self.experiment.open(settings, self.progress)
            for corpus in corpora:  # First, or each job would decode the videos for their times.
                corpus.track_faces(settings.features.tracking)
            self.experiment.run(settings, self.folder.job(number), self.progress, corpora)
        except Exception as error:  # Hydra would raise it, and launch no further batch.
            return _described(error).splitlines()
        self.progress.note(f"Job {number} is done")
        return []


def _gather(
    experiment: Experiment, sweep: Sweep, folder: EvaluationFolder, causes: Sequence[Sequence[str]]
) -> SweepResults:
    tables, folds, records, failures = [], [], [], Problems()
    for number, (job, cause) in enumerate(zip(sweep.jobs, causes, strict=True)):
        metrics = folder.job(number).root / "metrics.csv"
        if done := metrics.exists():
            own = pd.concat([pd.read_csv(metrics), _training_frames(folder.job(number))])
            tables.append(own.assign(job=number, **job.swept))
            own = pd.read_csv(metrics.with_name("folds.csv"), dtype={"fold": str})
            folds.append(own.assign(job=number, **job.swept))
        else:
            failures += (f"job {number} ({job}): {line}" for line in cause)
        records.append({"job": number, "settings": job.swept, "done": done})
    if not tables:
        failures.raise_any()
    table = pd.concat(tables, ignore_index=True)[["job", *sweep.keys, "au", "metric", "value"]]
    run = experiment.record() | {"overrides": sweep.overrides, "jobs": records}
    writers: dict[str, Writer] = {
        "sweep.csv": partial(write_csv, table.drop(columns="job")),
        folder.run_name: json_writer(run),
    }
    for name, (title, shown) in _PLOTS.items():
        if (rows := table[table["metric"].isin(shown)])["value"].notna().any():
            # As in Jiang et al., Fig. 10, where the selection is what varies.
            counted = name == "sweep.png" and any(k.startswith("selection") for k in sweep.keys)
            counts = table[table["metric"] == "training_frames"] if counted else None
            writers[name] = plot_sweep(rows, sweep.keys, title, counts).savefig
    if "sweep-phases.png" in writers:
        writers[_EACH_PHASE] = plot_phase_f1(table, sweep.keys).savefig
    folder.write(writers)
    failures.raise_any()
    by_fold = pd.concat(folds, ignore_index=True)[["job", *sweep.keys, "fold", *table.columns[-3:]]]
    typed = (
        own.assign(**{key: _typed(own[key]) for key in sweep.keys}) for own in (table, by_fold)
    )
    return SweepResults(sweep.keys, *typed)


def _typed(texts: pd.Series) -> pd.Series:
    """A swept setting's values, with numbers and booleans as such, so that they can be sorted."""
    if texts.str.lower().isin(["true", "false"]).all():
        return texts.str.lower() == "true"
    values = {text: pd.to_numeric(text, errors="coerce") for text in texts.unique()}
    numbers = {text: value for text, value in values.items() if pd.notna(value)}
    words = [text for text in values if text not in numbers]
    if not (numbers and words):
        return texts.map(numbers) if numbers else texts
    # Numbers beside words, as in window=3,11,auto, can be sorted only as categories.
    order = pd.CategoricalDtype([*sorted(set(numbers.values())), *words], ordered=True)
    return texts.map(lambda text: numbers.get(text, text)).astype(order)


def _training_frames(job: EvaluationFolder) -> pd.DataFrame:
    """``au, metric, value``: the frames that trained each AU's activation, averaged over folds."""
    run = json.loads((job.root / job.run_name).read_text("utf-8"))
    frames = pd.DataFrame(run["training_frames"]).mean(axis=1)
    frames["mean"] = frames.mean()
    return pd.DataFrame({"au": frames.index, "metric": "training_frames", "value": frames.round()})


def _described(error: Exception) -> str:
    if isinstance(error, InputError | UsageError):
        return str(error)
    return ": ".join([type(error).__name__, *str(error).splitlines()[:1]])
