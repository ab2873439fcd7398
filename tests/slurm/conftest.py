"""A real Slurm of one node on the loopback address, with all its files in a temporary folder."""

import getpass
import os
import socket
import subprocess
import sysconfig
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

CONFIG = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser={user}
SlurmdUser={user}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=20000
PartitionName=main Nodes=ALL Default=YES State=UP
"""


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "Slurm does not respond; see its output below"
        time.sleep(0.2)


@pytest.fixture(scope="module")
def slurm():
    """While this lasts, ``sbatch`` and ``srun`` reach the cluster, and its jobs find ``aupt``."""
    with ExitStack() as stack:
        # The path of a socket has about 100 characters at most, too few for pytest's folders.
        folder = Path(stack.enter_context(TemporaryDirectory()))
        folder.chmod(0o755)  # munged insists that all can reach its socket.
        host, user = socket.gethostname().partition(".")[0], getpass.getuser()
        config = CONFIG.format(host=host, user=user, folder=folder, ports=free_ports())
        (folder / "slurm.conf").write_text(config)
        patch = stack.enter_context(pytest.MonkeyPatch.context())
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

        def start(*command):
            daemon = stack.enter_context(subprocess.Popen(command))
            stack.callback(daemon.terminate)

        def cancel_jobs():
            subprocess.run(["scancel", "--user", user], check=True)
            wait_until(lambda: not output_of("squeue", "--noheader"))

        subprocess.run(["mungekey", f"--keyfile={folder}/munge.key"], check=True)
        files = {"key-file": "key", "pid-file": "pid", "seed-file": "seed", "socket": "socket"}
        start("munged", "-F", *(f"--{name}={folder}/munge.{end}" for name, end in files.items()))
        wait_until((folder / "munge.socket").exists)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: output_of("sinfo", "--noheader", "--format=%t") == "idle")
        stack.callback(cancel_jobs)
        yield
