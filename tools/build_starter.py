"""Rebuild the starter model from the VALID avatars: render its corpus, then ``aupt train``.

python -m tools.build_starter AVATARS [--corpus DIR] [--jobs N]
"""

import argparse
from pathlib import Path

from aupt.cli import main as aupt
from aupt.model.storage import STARTER
from tools.render.__main__ import AUS
from tools.render.__main__ import main as render

CHECKED = (2, 4, 12, 25, 45)
"""The AUs for which there are labels of real people to check against."""
CORPUS = "--exclude Hispanic_F_2 --people 10 --clips 1 --stills 3 --frames 160"
"""The avatar left out is the demo clip's."""
SETTINGS = [
    "selection.max_frames=20000",
    "features.max_yaw=40",
    "features.max_pitch=35",
    f"unchecked={[au for au in AUS if au not in CHECKED]}",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("avatars")
    parser.add_argument("--corpus", type=Path, default=Path("build", "starter-corpus"))
    parser.add_argument("--jobs", default="2")
    args = parser.parse_args()
    manifest = args.corpus / "manifest.csv"
    if not manifest.exists():
        options = [*CORPUS.split(), "--jobs", args.jobs, "--aus", *map(str, AUS)]
        render([args.avatars, "-o", str(args.corpus), *options])
    aupt(["train", str(manifest), "-o", str(STARTER), *SETTINGS])


if __name__ == "__main__":
    main()
