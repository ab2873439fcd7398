"""Render a labelled corpus of avatars and photo heads. See docs/rendering.md."""

import argparse
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from rich.progress import track

from tools.render.corpus import Entry, Plan, read_manifest, render_head, write_table
from tools.render.curves import Take
from tools.render.sources import SUFFIX, Source, avatars, photo_heads

AUS = (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 16, 17, 18, 20, 24, 25, 26, 43, 45)
POSED_AUS = (1, 2, 4, 12, 25, 26, 45)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def head_name(text: str) -> str:
    return f"London_{int(text):03}" if text.isdecimal() else text


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m tools.render", description=__doc__)
    add, which = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("avatars", type=Path, nargs="?", help=f"a folder that holds files like White_F_1{SUFFIX}")
    add("--photos", type=Path, nargs=2, metavar=("FACEKIT", "LONDON"), help="the two repositories")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--append", action="store_true", help="keep the rows of the folder's manifest")
    add("--seed", type=int, default=0)
    which("--subjects", type=positive, metavar="N", help="so many heads, drawn by the seed")
    which("--only", type=head_name, nargs="+", default=[], metavar="NAME", help="White_F_1, or 12")
    add("--exclude", type=head_name, nargs="+", default=[], metavar="NAME")
    add("--exclude-every", type=positive, metavar="N", help="photo heads whose number N divides")
    add("--only-every", type=positive, metavar="N", help="the opposite")
    add("--people", type=int, choices=range(1, 27), default=1, metavar="N", help="per head")
    add("--clips", type=int, default=2, help="per person")
    add("--stills", type=int, default=0, help="per person: photographs")
    add("--frames", type=positive, default=250, help="per clip")
    add("--aus", type=int, nargs="+", choices=AUS, metavar="AU")
    add("--style", choices=("natural", "posed"), default="natural")
    add("--turn", type=float, nargs=2, default=(0, 0), metavar=("YAW", "PITCH"), help="degrees")
    add("--two-steps", action="store_true", help="onsets and offsets pause halfway")
    add("--size", type=positive, default=320, help="the side of a square picture in pixels")
    add("--fps", type=positive, default=25)
    add("--jobs", type=positive, default=1, help="processes")
    return parser


def choose(sources: list[Source], args: argparse.Namespace) -> list[Source]:
    """The heads that the options ask for, by name."""
    named = {source.name: source for source in sources}
    if unknown := {*args.only, *args.exclude} - set(named):
        raise ValueError(f"there is no head named {', '.join(sorted(unknown))}")

    def wanted(number: int | None) -> bool:
        excluded = number and args.exclude_every and number % args.exclude_every == 0
        return not (excluded or (number and args.only_every and number % args.only_every))

    names = [
        n for n in sorted(set(args.only or named) - set(args.exclude)) if wanted(named[n].number)
    ]
    if len(names) < (args.subjects or 1):
        raise ValueError(f"there are only {len(names)} heads to choose from")
    if args.subjects:
        names = sorted(np.random.default_rng(args.seed).choice(names, args.subjects, replace=False))
    return [named[name] for name in names]


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser()
    args = parser.parse_args(arguments)
    if not (args.avatars or args.photos):
        parser.error("give a folder of avatars, --photos, or both")
    if args.size % 2 or min(args.seed, args.clips, args.stills) < 0 or args.clips + args.stills < 1:
        parser.error("--size must be even, no number negative, and --clips or --stills positive")
    manifest = args.output / "manifest.csv"
    try:
        sources = avatars(args.avatars) if args.avatars else []
        sources = choose(sources + (photo_heads(*args.photos) if args.photos else []), args)
        earlier = read_manifest(manifest) if args.append else []
    except (OSError, ValueError) as error:
        parser.error(str(error))

    natural = args.style == "natural"
    aus = tuple(sorted(set(args.aus or (AUS if natural else POSED_AUS))))
    take = Take(aus, args.frames, args.fps, args.size, natural, tuple(args.turn), args.two_steps)
    plan = Plan(args.people, args.clips, args.stills, args.seed)
    if not args.append:
        manifest.unlink(missing_ok=True)  # a manifest is the sign of a finished corpus
    heads = Parallel(args.jobs, return_as="generator")(
        delayed(render_head)(source, take, plan, args.output) for source in sources
    )
    entries = [entry for done in track(heads, "Rendering", len(sources)) for entry in done]
    write_table(manifest, Entry, list({row.video: row for row in earlier + entries}.values()))


if __name__ == "__main__":
    main()
