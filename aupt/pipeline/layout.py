"""How many processes a job has, on which devices, and who starts them."""

import os
from dataclasses import dataclass
from typing import Literal

import torch

from aupt.errors import UsageError
from aupt.pipeline.devices import choose_device


@dataclass(frozen=True)
class Layout:
    accelerator: str
    devices: int
    """Processes on each node."""
    nodes: int = 1
    rank: int | None = None
    """This process's, if it is one of several that ``srun`` started. Otherwise we start them."""


def lay_out(accelerator: str, devices: int | Literal["auto"], nodes: int) -> Layout:
    """With "auto", there is a process for each of srun's tasks, or else each GPU or core."""
    accelerator = choose_device(accelerator).type
    # A batch script has SLURM_NTASKS too, but only srun's tasks have the step's count.
    tasks, rank = int(os.environ.get("SLURM_STEP_NUM_TASKS", "1")), None
    gpus = torch.cuda.device_count()
    if tasks > 1:
        devices, rank = tasks // nodes if devices == "auto" else devices, os.environ["SLURM_PROCID"]
        given = int(os.environ["SLURM_NNODES"]), os.environ.get("SLURM_NTASKS_PER_NODE")
        if given != (nodes, str(devices)) or nodes * devices != tasks:
            raise UsageError(
                f"srun started {tasks} tasks on {given[0]} nodes: Slurm's --nodes must equal"
                " trainer.num_nodes, and its --ntasks-per-node must be given and equal"
                " trainer.devices"
            )
    elif nodes > 1:
        raise UsageError("trainer.num_nodes above 1 needs Slurm: start the command with srun")
    elif devices == "auto":
        devices = gpus if accelerator == "cuda" else torch.get_num_threads()
    if accelerator == "cuda" and devices > gpus:
        raise UsageError(f"trainer.devices={devices}, but the GPUs seen here number {gpus}")
    return Layout(accelerator, devices, nodes, None if rank is None else int(rank))
