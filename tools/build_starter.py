"""Rebuild the starter model: render its corpus, run ``aupt train``, and set its thresholds.

python -m tools.build_starter AVATARS FACEKIT LONDON [--corpus DIR] [--jobs N]

The arguments are the repositories of docs/rendering.md. A step whose result is in the corpus's
folder already is not done again.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import aupt
from aupt.model.storage import STARTER, load_model
from tools.real_photographs import add_photographs
from tools.render.__main__ import AUS
from tools.render.__main__ import main as render
from tools.render.corpus import Entry, read_manifest, write_table
from tools.thresholds import VIDEO_CUTS, photo_cuts, with_cuts

DEFAULT_AUS = (1, 2, 4, 5, 6, 10, 12, 25, 26, 43, 45)
"""Those that were checked on real people. The model card has the rule."""
LEFT_OUT_EVERY = 3
"""The people of the London Set whose number this divides are kept for testing."""
SETTINGS = [
    "fps=25",
    "threshold=f1",
    "timing=movement",
    "features.blocks=[5,5]",
    "features.max_yaw=45",
    "features.max_pitch=40",
    "selection.max_frames=14000",
    "boost.rounds=80",
    f"unchecked={[au for au in AUS if au not in DEFAULT_AUS]}",
]
PARTS = {
    # Each still shows another face. It is their number that teaches what an AU looks like.
    "stills": ("--frames 64 --stills 25", "--frames 80 --stills 12"),
    "clips": ("--frames 100 --seed 2", "--frames 100 --seed 2"),
}
"""The options for the photo heads and for the avatars, in each subfolder of the corpus."""


def entries(args: argparse.Namespace) -> Iterator[Entry]:
    """Render the parts of the corpus that are missing, and yield the rows of all."""
    photos = ["--photos", args.facekit, args.london, "--exclude-every", str(LEFT_OUT_EVERY)]
    avatars = [args.avatars, "--append", "--exclude", "Hispanic_F_2"]  # She is the demo clip's.
    for part, options in PARTS.items():
        folder = args.corpus / part
        if not (done := folder / "done").exists():
            for heads, own, people in zip((photos, avatars), options, (3, 2), strict=True):
                common = f"--people {people} --clips 1 --size 288 --jobs {args.jobs}"
                render([*heads, "-o", str(folder), *common.split(), *own.split()])
            done.touch()
        for row in read_manifest(folder / "manifest.csv"):
            names = {key: f"{part}/{getattr(row, key)}" for key in ("video", "subject", "labels")}
            yield replace(row, **names)
    yield from add_photographs(Path(args.london), args.corpus, LEFT_OUT_EVERY)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for repository in ("avatars", "facekit", "london"):
        parser.add_argument(repository)
    parser.add_argument("--corpus", type=Path, default=Path("build", "starter-corpus"))
    parser.add_argument("--jobs", default="2")
    args = parser.parse_args()
    if not (manifest := args.corpus / "starter.csv").exists():
        write_table(manifest, Entry, list(entries(args)))
    if not (trained := args.corpus / "trained.aupt").exists():
        aupt.train(manifest, trained, overrides=SETTINGS, progress=True)
    model = load_model(trained)
    with_cuts(model, VIDEO_CUTS, photo_cuts(model.aus)).save(STARTER)


if __name__ == "__main__":
    main()
