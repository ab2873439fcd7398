"""Rebuild the starter model from the VALID avatars: render its corpus, then ``aupt train``.

python -m tools.build_starter AVATARS [--corpus DIR] [--jobs N]

A step whose result is in the corpus's folder already is not done again.
"""

import argparse
import math
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from aupt.facs import Phase
from aupt.learn.calibration import Logistic
from aupt.model.detector import Detector
from aupt.model.storage import STARTER, load_model, save_model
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
RARER = 3
"""The avatars act far more often than people do, so the odds of an action are divided by this."""
AS_IN_LIFE = ("AU25", "AU26", "AU45")
"""They do talk and blink at natural rates."""


def for_real_people(detector: Detector) -> Detector:
    def shifted(logistic: Logistic) -> Logistic:
        bias = logistic.bias.clone()
        bias[Phase.NEUTRAL] += math.log(RARER)
        return replace(logistic, bias=bias)

    if detector.au in AS_IN_LIFE:
        return detector
    chain = replace(detector.chain, emission=shifted(detector.chain.emission))
    return replace(detector, calibration=shifted(detector.calibration), chain=chain)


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
    if not (trained := args.corpus / "avatars.aupt").exists():
        command = [sys.executable, "-m", "aupt", "train", manifest, "-o", trained, *SETTINGS]
        subprocess.run(command, check=True)
    model = load_model(trained)
    save_model(replace(model, detectors=tuple(map(for_real_people, model.detectors))), STARTER)


if __name__ == "__main__":
    main()
