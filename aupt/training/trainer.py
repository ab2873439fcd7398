"""The ``Trainer`` that aupt's own functions use: on one device, with aupt's bars and no files."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from lightning import Callback, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

from aupt.progress import Progress


@contextmanager
def quiet_trainer(device: torch.device, progress: Progress, title: str) -> Iterator[Trainer]:
    """Give a new ``Trainer``. Within the block, Ctrl-C and ``kill`` act as they do elsewhere."""
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="lightning")
        for logger in map(logging.getLogger, ("lightning.pytorch", "lightning.fabric")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.ERROR)
        stack.callback((signals := _KeepSignals()).restore)
        trainer = Trainer(
            accelerator=device.type,
            devices=[device.index or 0] if device.type == "cuda" else 1,
            plugins=[LightningEnvironment()],  # Or it would take a Slurm job for one of many ranks.
            callbacks=[signals, stack.enter_context(_Bars(progress, title))],
            max_epochs=1,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            inference_mode=False,
        )
        try:
            yield trainer
        except SystemExit:
            if trainer.interrupted:  # Lightning turns Ctrl-C into SystemExit.
                raise KeyboardInterrupt from None
            raise


class _Bars(Callback, ExitStack):
    """Shows a bar for each stage, which advances with the batches."""

    def __init__(self, progress: Progress, title: str) -> None:
        ExitStack.__init__(self)
        self._progress, self._title = progress, title

    def on_train_start(self, trainer: Trainer, *_: object) -> None:
        self._begin("fitting", trainer.num_training_batches + 1)  # One more for the epoch's end.

    def on_test_start(self, trainer: Trainer, *_: object) -> None:
        self._begin("testing", sum(trainer.num_test_batches))

    def on_predict_start(self, trainer: Trainer, *_: object) -> None:
        self._begin("predicting", sum(trainer.num_predict_batches))

    def _begin(self, stage: str, steps: float) -> None:
        self._advance = self.enter_context(
            self._progress.task(f"{self._title}: {stage}", int(steps))
        )

    def _step(self, *_: object) -> None:
        self._advance(1)

    def teardown(self, *_: object, **__: object) -> None:
        self.close()

    on_train_batch_end = on_test_batch_end = on_predict_batch_end = _step  # type: ignore[assignment]


class _KeepSignals(Callback):
    """Restores the signal handlers that Lightning replaces.

    Lightning's own put off SIGTERM until the next batch, and ignore a second Ctrl-C.
    """

    def __init__(self) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
        self._handlers = {number: signal.getsignal(number) for number in numbers}

    def restore(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            if handler is not None:
                signal.signal(number, handler)

    on_train_start = on_test_start = on_predict_start = restore  # type: ignore[assignment]
