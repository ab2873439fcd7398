from dataclasses import dataclass

import pytest

from aupt.cli import main


@pytest.fixture(scope="session", autouse=True)
def _face_cache(tmp_path_factory):
    """One cache for all tests, so that each clip is tracked once and the user's is left alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AUPT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@dataclass
class Run:
    status: int
    out: str
    err: str


@pytest.fixture
def aupt_cli(capsys):
    """Runs a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Run(stopped.value.code, *capsys.readouterr())

    return run
