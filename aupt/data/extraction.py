"""Working through clips in a process per device, with Lightning's ``Trainer.predict``.

The processes compare their lists of clips at the start, and gather their reports at the end.
"""

import hashlib
import logging
import signal
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from multiprocessing import Pipe
from threading import Thread
from typing import Any

import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment, SLURMEnvironment
from lightning.pytorch.strategies import DDPStrategy
from torch import distributed
from torch.multiprocessing.spawn import ProcessExitedException

from aupt.data.decoding import Decoder
from aupt.errors import InputError, UsageError
from aupt.formats.clip import Clip
from aupt.pipeline.layout import Layout
from aupt.pipeline.progress import Advance
from aupt.video import Frame

_PATIENCE = timedelta(days=30)
"""How long a process that has finished waits for the others. Torch's default is 30 minutes."""

Worker = Callable[[Clip, Iterable[Frame], Advance], object]
"""Does one clip and reports on it. An ``OSError``, such as a full disk, ends its share."""


@dataclass(frozen=True)
class Work:
    """It is pickled for the processes that are started."""

    clips: Sequence[Clip]
    share: Callable[[Sequence[Clip], int, int], Sequence[Clip]]
    """Those of the clips that fall to one rank among so many."""
    start: Callable[[torch.device], Worker]


def run_on_devices(work: Work, layout: Layout, advance: Advance) -> list[Any]:
    """Each clip's report, or the ``OSError`` in its place, once all processes have finished."""
    spawning = layout.devices > 1 and layout.rank is None
    threads = max(torch.get_num_threads() // (layout.devices if spawning else 1), 1)
    reports: list[Any] = []

    def hear(news: float | list[Any]) -> None:
        reports.extend(news) if isinstance(news, list) else advance(news)

    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        stack.callback(logging.disable, logging.NOTSET)
        _hush()
        stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        module = _Module(work, threads, stack.enter_context(_relay(hear)) if spawning else hear)
        try:
            _trainer(layout, spawning).predict(module, return_predictions=False)
        except SystemExit:  # Lightning's answer to Ctrl-C, after which it ignores the next.
            raise KeyboardInterrupt from None
        except ProcessExitedException as error:
            raise InputError(
                f"{error}; if memory ran out, lower trainer.devices. Finished files are kept"
            ) from None
    return reports


def _trainer(layout: Layout, spawning: bool) -> Trainer:
    strategy: DDPStrategy | str = "auto"
    if spawning or layout.rank is not None:
        # No tensor passes between the processes, so GPUs have no need of NCCL.
        strategy = DDPStrategy(
            process_group_backend="gloo", start_method="spawn" if spawning else "popen"
        )
    # Left to itself, Lightning takes the task of a job array for one of srun's many.
    alone = layout.rank is None
    return Trainer(
        accelerator=layout.accelerator,
        devices=layout.devices,
        num_nodes=layout.nodes,
        strategy=strategy,
        plugins=[LightningEnvironment() if alone else SLURMEnvironment(auto_requeue=False)],
        barebones=True,
        inference_mode=False,
        use_distributed_sampler=False,
    )


class _Module(LightningModule):
    """A step is a whole clip, since the tracker draws frames as it needs them."""

    def __init__(self, work: Work, threads: int, tell: Callable[[Any], None]) -> None:
        super().__init__()
        self._work, self._threads, self._tell = work, threads, tell
        self._reports: list[object] = []

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        _hush()  # The first that a new process runs of ours, before Lightning says anything.

    def setup(self, stage: str) -> None:
        torch.set_num_threads(self._threads)
        many = self.trainer.world_size > 1
        self._group: Any = (
            distributed.new_group(backend="gloo", timeout=_PATIENCE) if many else None
        )
        names = repr([clip.name for clip in self._work.clips]).encode()
        if len(set(self._gather([hashlib.sha256(names).hexdigest()]))) > 1:
            raise UsageError(
                "the tasks of one srun have different videos to do; give all the same arguments,"
                " on a file system that they share"
            )
        self._clips = self._work.share(self._work.clips, self.global_rank, self.trainer.world_size)

    def predict_dataloader(self) -> Iterator[int]:
        # Without a length, shares may be unequal or empty.
        return (index for index in range(len(self._clips)))

    def on_predict_start(self) -> None:
        # Lightning's handler only sets a flag, which its prediction loop never reads.
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        self._worker = self._work.start(self.device)
        # On a CPU the cores are busy already.
        ahead = self.device.type == "cuda" and self._clips
        self._decoder = Decoder([c.video for c in self._clips], pin_memory=True) if ahead else None

    def predict_step(self, index: int) -> bool:
        if self._reports and isinstance(self._reports[-1], OSError):
            return False
        clip = self._clips[index]
        frames = self._decoder.frames(index) if self._decoder else clip.video
        try:
            self._reports.append(self._worker(clip, frames, self._tell))
        except BrokenPipeError:  # The command has been stopped or killed.
            raise KeyboardInterrupt from None
        except OSError as error:
            self._reports.append(error)
        return True

    def on_predict_end(self) -> None:
        self._decoder = None
        reports = self._gather(self._reports)
        if self.trainer.is_global_zero:
            self._tell(reports)

    def _gather(self, own: list[Any]) -> list[Any]:
        """The lists of all processes, joined. It waits for the slowest."""
        parts = [own] * self.trainer.world_size
        if self._group:
            distributed.all_gather_object(parts, own, self._group)
        return [item for part in parts for item in part]


@contextmanager
def _relay(hear: Callable[[Any], None]) -> Iterator[Callable[[Any], None]]:
    """A way for other processes to call ``hear``. It breaks when this one leaves the block."""
    receiver, sender = Pipe(duplex=False)

    def listen() -> None:
        with receiver:
            while (news := receiver.recv()) is not None:
                hear(news)

    listener = Thread(target=listen, daemon=True)
    listener.start()
    with sender:
        try:
            yield sender.send
        finally:
            sender.send(None)
            listener.join()


def _hush() -> None:
    """Do without Lightning's banners and its advice on training."""
    logging.disable(logging.INFO)
    warnings.filterwarnings("ignore", module="lightning")
