"""Render a labelled corpus from the VALID avatars. See docs/rendering.md."""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from rich.progress import track

from tools.render.avatar import assemble
from tools.render.corpus import Entry, Plan, render_avatar, write_table
from tools.render.curves import Take
from tools.render.gltf import read_meshes

SUFFIX = "_Casual.glb"
AUS = (1, 2, 4, 5, 7, 9, 10, 12, 15, 16, 17, 18, 25, 26, 43, 45)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.render", description=__doc__)
    add, which = parser.add_argument, parser.add_mutually_exclusive_group()
    add("avatars", type=Path, help=f"a folder that holds files like White_F_1{SUFFIX}")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--seed", type=int, default=0)
    which.add_argument("--subjects", type=positive, metavar="N", help="so many, drawn by the seed")
    which.add_argument("--only", nargs="+", default=[], metavar="NAME", help="such as White_F_1")
    add("--exclude", nargs="+", default=[], metavar="NAME")
    add("--people", type=int, choices=range(1, 27), default=1, metavar="N", help="per avatar")
    add("--clips", type=positive, default=2, help="per person")
    add("--stills", type=int, default=0, help="per person: a moment held like a photograph")
    add("--frames", type=positive, default=250, help="per clip")
    add("--aus", type=int, nargs="+", choices=AUS, default=[1, 2, 4, 12, 25, 26, 45], metavar="AU")
    add("--style", choices=("natural", "posed"), default="natural")
    add("--turn", type=float, nargs=2, default=(0, 0), metavar=("YAW", "PITCH"), help="degrees")
    add("--size", type=positive, default=320, help="the picture's side in pixels")
    add("--fps", type=positive, default=25)
    add("--jobs", type=positive, default=1, help="processes")
    return parser


def render_file(path: Path, take: Take, args: argparse.Namespace) -> list[Entry]:
    plan = Plan(args.people, args.clips, args.stills, args.seed)
    name = path.name.removesuffix(SUFFIX)
    return render_avatar(assemble(read_meshes(path)), name, take, plan, args.output)


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser()
    args = parser.parse_args(arguments)
    files = {path.name.removesuffix(SUFFIX): path for path in args.avatars.rglob(f"*{SUFFIX}")}
    if unknown := {*args.only, *args.exclude} - set(files):
        parser.error(f"{args.avatars} has no avatar named {', '.join(sorted(unknown))}")
    names = sorted(set(args.only or files) - set(args.exclude))
    if len(names) < (args.subjects or 1):
        parser.error(f"{args.avatars} has only {len(names)} avatars (*{SUFFIX}) to choose from")
    if args.size % 2 or min(args.seed, args.stills) < 0:
        parser.error("--size must be even, and --seed and --stills not negative")
    if args.subjects:
        drawn = np.random.default_rng(args.seed).choice(names, args.subjects, replace=False)
        names = sorted(drawn)

    aus = tuple(sorted(set(args.aus)))
    take = Take(aus, args.frames, args.fps, args.size, args.style == "natural", tuple(args.turn))
    manifest = args.output / "manifest.csv"
    manifest.unlink(missing_ok=True)  # a manifest is the sign of a finished corpus
    subjects = Parallel(args.jobs, return_as="generator")(
        delayed(render_file)(files[name], take, args) for name in names
    )
    entries = [entry for done in track(subjects, "Rendering", len(names)) for entry in done]
    write_table(manifest, Entry, entries)


if __name__ == "__main__":
    main()
