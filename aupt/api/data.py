"""The ``data`` argument of ``aupt.train`` and ``aupt.evaluate``: a path, or a data module."""

from pathlib import Path
from typing import Any

from hydra.utils import instantiate

from aupt.api.arguments import PathLike
from aupt.data import CorpusModule, ResultsModule
from aupt.errors import UsageError
from aupt.pipeline.runner import Runner
from aupt.progress import Progress
from aupt.study.members import STUDY_FILE
from aupt.training.settings import Settings

Data = PathLike | CorpusModule


def open_data(
    data: Data, config: dict[str, Any], settings: Settings, progress: Progress
) -> CorpusModule:
    """Return the data module to work with. One that the caller gave is copied, and left as it is.

    Args:
        data: A data module, or the path of a manifest, a folder of results or a database's root.
        config: ``settings.data`` or ``settings.test_data``, which says how to read a path.
        settings: Their ``folds``, ``seed`` and ``aus`` count where the module has none of its own.
        progress: Receives the module's notes and progress.
    """
    if isinstance(data, CorpusModule):
        module = data.detached()
        for name in ("folds", "seed"):
            if (
                (asked := getattr(settings, name))
                and (own := getattr(module, name))
                and own != asked
            ):
                raise UsageError(f"{name}={asked}, but the data module has {own}")
    elif config["_target_"].endswith(".ManifestModule") and Path(data, STUDY_FILE).exists():
        if config["fps"]:
            raise UsageError("data.fps would have no effect, as a folder of results keeps its own")
        module = ResultsModule(Path(data), exclude=config["exclude"])
    else:  # The path stays out of Hydra, which would read ${x} in it as an interpolation.
        module = instantiate(config, _partial_=True, _convert_="all")(Path(data))
    module.folds, module.seed = module.folds or settings.folds, module.seed or settings.seed
    devices = None if settings.trainer.devices == "auto" else settings.trainer.devices
    module.runner, module.progress = Runner.on(settings.trainer.accelerator, devices), progress
    module.tracking = settings.features.tracking
    return module
