"""Data flows one way through the folders, and the quick commands stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import aupt

ROOT = Path(aupt.__file__).parent
ORDER = [
    *(
        "errors",
        "progress",
        "simd",
        "threads",
        "facs",
        "metrics",
        "video",
        "face",
        "features",
        "learn",
    ),
    *("formats", "pipeline", "model", "report", "study", "review", "data", "training", "api"),
    *("cli", "__main__", "__init__"),
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        names += [node.module] if isinstance(node, ast.ImportFrom) else []
        yield from (name.split(".")[1] for name in names if name.startswith("aupt."))


def test_each_folder_imports_only_those_before_it():
    for path in ROOT.rglob("*.py"):
        own = path.relative_to(ROOT).parts[0].removesuffix(".py")
        if own == "conf":  # In the wheel it lies inside the package.
            continue
        allowed = ORDER[: ORDER.index(own) + 1]
        if own in ("features", "learn"):
            allowed = ["errors", "simd", "threads", "facs", own]
        assert set(imported_parts(path)) <= set(allowed), path


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("aupt.cli", "torch numpy pandas"),
        ("aupt.api.predict", "lightning hydra sklearn"),
        ("aupt.review.server", "torch"),
    ],
)
def test_imports_stay_light(module, heavy):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not set(heavy.split()) & set(loaded.stdout.split())
