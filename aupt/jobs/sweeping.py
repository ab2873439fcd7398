"""``aupt evaluate --multirun``: an evaluation per combination of settings, launched by Hydra."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from aupt.data.base import CodedClip, CorpusModule
from aupt.errors import InputError, Problems, UsageError
from aupt.face import FaceTracker
from aupt.formats.results import write_csv
from aupt.jobs.evaluating import Sources, evaluate_files, file_names, json_writer
from aupt.jobs.evaluation_folder import EvaluationFolder
from aupt.pipeline.cache import FaceCache
from aupt.pipeline.devices import choose_device
from aupt.pipeline.ledger import Writer
from aupt.pipeline.parallel import in_threads
from aupt.pipeline.progress import SILENT, Progress
from aupt.report.sweep import plot_phase_f1, plot_sweep
from aupt.training.config import settings_from
from aupt.training.evaluation import plan_folds
from aupt.training.loading import Loader
from aupt.training.settings import Settings
from aupt.training.sweep import Sweep
from aupt.training.targets import choose_aus

_PLOTS = {
    "sweep.png": ("2AFC", ["auc"]),
    "sweep-phases.png": ("mean F1 of onset, apex, offset", ["f1_onset", "f1_apex", "f1_offset"]),
    "sweep-levels.png": ("level AUC", ["auc_level"]),
}
_EACH_PHASE = "sweep-each-phase.png"


@dataclass(frozen=True)
class Findings:
    table: pd.DataFrame
    """``job``, the swept settings, then ``au, metric, value``, of the jobs that finished."""
    failures: Problems


def sweep_files(
    sources: Sources, sweep: Sweep, folder: EvaluationFolder, progress: Progress
) -> Findings:
    """A job that fails is listed, and the others are finished."""
    folder.check(["sweep.csv", *_PLOTS, _EACH_PHASE, folder.run_name])
    _check_jobs(sources, sweep, folder, progress)
    folder.write({})
    folder.clear_jobs()

    task = _Task(
        Sources(sources.data.absolute(), sources.test and sources.test.absolute()),
        EvaluationFolder(folder.root.absolute()),
        len(sweep.jobs),
        progress if sweep.in_process else SILENT,
    )
    progress.note(f"Jobs to run: {len(sweep.jobs)}. Their results go to {folder.root / 'jobs'}")
    try:
        causes = sweep.launch(task, task.folder.launcher)
    except Exception as error:  # A launcher's own, as when a job is killed for its memory.
        causes = [[f"the launcher stopped: {_described(error)}"]] * len(sweep.jobs)
    return _gather(sources, sweep, folder, causes)


def _check_jobs(
    sources: Sources, sweep: Sweep, folder: EvaluationFolder, progress: Progress
) -> None:
    """Find what is wrong with the labels, or with any job's folds, AUs or folder."""
    read: dict[str, list[tuple[CorpusModule, list[CodedClip]]]] = {}
    for number, job in enumerate(sweep.jobs):
        if (key := repr((job.settings.data, job.settings.test_data))) not in read:
            loader = Loader(job.settings.features, choose_device("cpu"), progress)
            read[key] = [(module, loader.read(module)) for module in sources.corpora(job.settings)]
        (module, clips), (tested, _) = read[key][0], read[key][-1]
        if sources.test:
            choose_aus(module, {"": clips}, job.settings.aus, progress)
        else:
            plan_folds(module, clips, job.settings, progress)
        folder.job(number).check(file_names(tested))


@dataclass(frozen=True)
class _Task:
    """What a launcher calls for each job, perhaps on another machine."""

    sources: Sources
    folder: EvaluationFolder
    jobs: int
    progress: Progress

    def __call__(self, config: DictConfig) -> list[str]:
        """Why the job failed, if it did."""
        number = HydraConfig.get().job.num
        try:
            settings = settings_from(config)
            self._track(settings, number)
            evaluate_files(self.sources, settings, self.folder.job(number), self.progress)
        except Exception as error:  # Hydra would raise it, and launch no further batch.
            return _described(error).splitlines()
        self.progress.note(f"Job {number} is done")
        return []

    def _track(self, settings: Settings, number: int) -> None:
        """Fill the cache first, or each job would decode the videos to check its labels.

        Jobs start at different clips, so that parallel ones share the work instead of queueing.
        """
        device = choose_device(settings.trainer.accelerator)
        cache = FaceCache(FaceTracker(settings.features.tracking, device))
        clips = [clip for corpus in self.sources.corpora(settings) for clip in corpus.clips]
        first = number * len(clips) // self.jobs
        with self.progress.task("Tracking faces", len(clips)) as advance:
            for _ in in_threads(
                lambda clip: next(cache.track(clip.video, clip.faces)),
                clips[first:] + clips[:first],
            ):
                advance(1)


def _gather(
    sources: Sources, sweep: Sweep, folder: EvaluationFolder, causes: Sequence[Sequence[str]]
) -> Findings:
    tables, records, failures = [], [], Problems()
    for number, (job, cause) in enumerate(zip(sweep.jobs, causes, strict=True)):
        metrics = folder.job(number).root / "metrics.csv"
        if done := metrics.exists():
            own = pd.concat([pd.read_csv(metrics), _training_frames(folder.job(number))])
            tables.append(own.assign(job=number, **job.swept))
        else:
            failures += (f"job {number} ({job}): {line}" for line in cause)
        records.append({"job": number, "settings": job.swept, "done": done})
    if not tables:
        failures.raise_any()
    table = pd.concat(tables, ignore_index=True)[["job", *sweep.keys, "au", "metric", "value"]]
    run = sources.record() | {"overrides": sweep.overrides, "jobs": records}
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
    return Findings(table, failures)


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
