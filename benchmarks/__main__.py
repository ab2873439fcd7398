"""Runs aupt and its peers on the same input and threads, and prints the table of docs/speed.md.

    python -m benchmarks [NAMES...] [--device cuda] [--videos DIR] [--mediapipe PYTHON]
                         [--corpus MANIFEST]

How far their answers agree goes to standard error, and a disagreement ends the run. The kernels'
rows on a GPU, `python -m benchmarks descriptors --device cuda`, need only torch, Triton and NumPy.
"""

import argparse
from pathlib import Path
from pkgutil import resolve_name

import torch

from benchmarks.table import HEADER

# Each takes the arguments and gives rows. It is imported only when run, and so are its peers.
BENCHMARKS = {
    "descriptors": "benchmarks.descriptors:rows",
    "svm": "benchmarks.learning:svm_rows",
    "viterbi": "benchmarks.learning:viterbi_rows",
    "boosting": "benchmarks.learning:boosting_rows",
    "boosting-exact": "benchmarks.learning:exact_boosting_rows",
    "boosting-32": "benchmarks.learning:batched_boosting_rows",
    "sharing": "benchmarks.sharing:rows",
    "launches": "benchmarks.launches:rows",
    "evaluate": "benchmarks.evaluation:rows",
    "tracking": "benchmarks.tracking:rows",
    "commands": "benchmarks.predict:rows",
    "wide": "benchmarks.descriptors:wide_rows",
    "wide-commands": "benchmarks.predict:wide_rows",
}
DEFAULTS = {
    "cpu": [name for name in BENCHMARKS if not name.startswith("wide")],
    "cuda": ["descriptors", "commands"],
}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAMES", help=", ".join(BENCHMARKS))
    parser.add_argument("--device", choices=DEFAULTS, default="cpu")
    parser.add_argument("--videos", type=Path, metavar="DIR", help="clips of faces")
    parser.add_argument("--mediapipe", type=Path, metavar="PYTHON", help="has mediapipe==0.10.14")
    parser.add_argument("--blendshapes", type=Path, metavar="TASK", help="face_landmarker.task")
    parser.add_argument("--corpus", type=Path, metavar="MANIFEST", help="the posed corpus")
    parser.add_argument("--threads", type=int, default=1, help="for all but whole commands")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no benchmark is named {', '.join(sorted(unknown))}")

    print(HEADER)
    for name in args.names or DEFAULTS[args.device]:
        torch.set_num_threads(args.threads)
        for row in resolve_name(BENCHMARKS[name])(args):
            print(row, flush=True)


if __name__ == "__main__":
    main()
