"""``aupt check`` passes here, and fails where an answer is wrong."""

import getpass
import re
import socket
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import aupt
from aupt.api.check_cases import CASES, STORED
from aupt.features.kernels import cpu
from aupt.learn import solver, splits_cpu


def only(monkeypatch, *names, **changes):
    chosen = [replace(case, **changes) for case in CASES if case.name in names]
    monkeypatch.setattr("aupt.api.check.CASES", chosen)


def test_this_machine_passes_and_is_not_named(aupt_cli):
    """After a change that is meant to alter an answer, run tools.store_check_results."""
    run = aupt_cli("check")
    assert run.status == 0, run.out
    assert run.out.count(" ok ") == len(CASES) == len(load_file(STORED))
    assert f"torch {torch.__version__.partition('+')[0]}" in run.out
    assert not re.search(r"\\|/(?!s\b)", run.out)
    assert not {getpass.getuser(), socket.gethostname()} & set(run.out.split())


def test_every_limit_is_small_beside_its_answer():
    stored = load_file(STORED)
    for case in CASES:
        assert case.limit < (stored[case.name].max() - stored[case.name].min()) / 5, case.name


@pytest.mark.parametrize(
    ("name", "module", "function", "spoil"),
    [
        ("LPQ-TOP counts", cpu, "counts", lambda counts: counts.roll(1, 0)),
        ("GentleBoost, binned", splits_cpu, "split_gains", lambda gains: gains.roll(1, 1)),
        ("SVMs", solver, "_optimality", lambda found: (found[0], found[1] + 0.01)),
    ],
)
def test_a_faulty_kernel_fails(aupt_cli, monkeypatch, name, module, function, spoil):
    only(monkeypatch, name, "Viterbi")
    sound = getattr(module, function)
    monkeypatch.setattr(module, function, lambda *given: spoil(sound(*given)))
    run = aupt_cli("check", "--device", "cpu")
    assert run.status == 1
    assert re.search(f"{name} +WRONG.*\nViterbi +ok", run.out)
    assert run.out.splitlines()[-1].startswith("FAILED: 1 of 2")


@pytest.mark.parametrize("spoil", [lambda times: times[1:], lambda times: times * torch.nan])
def test_a_missing_event_or_nan_fails(monkeypatch, spoil):
    times = spoil(load_file(STORED)["Demo: events"])
    only(monkeypatch, "Demo: events", prepare=lambda device: lambda: times)
    assert not aupt.check("cpu").passed


def test_errors_and_warnings_are_reported_without_paths(monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/Ada K Byron"))

    def broken(device):
        warnings.warn(r"no compiler in C:\Users\Ada\bin", stacklevel=1)
        raise OSError(f"cannot write '{Path.home() / 'cache'}' today")

    only(monkeypatch, "SVMs", prepare=broken)
    report = aupt.check("cpu")
    assert not report.passed
    assert "SVMs: OSError: cannot write <path> today\nWarning: no compiler in <path>" in str(report)


def test_a_device_that_is_not_there(aupt_cli):
    run = aupt_cli("check", "--device", "cuda:99")
    assert run.status == 2
    assert "no device 'cuda:99'" in run.err
