"""Rebuild the weights that tell what is hidden of a face, and whose face it is.

python -m tools.visibility CORPUS LONDON [--pictures N]

CORPUS is the folder that ``tools.build_starter`` rendered, and LONDON the London Set's repository.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor

from aupt.face.blocks import WEIGHTS
from aupt.face.finder import FaceFinder
from aupt.face.signature import DIRECTIONS, Whitening
from aupt.face.visibility import Visibility
from aupt.video import open_video
from tools.build_starter import LEFT_OUT_EVERY
from tools.render.portrait import list_portraits
from tools.visibility.examples import ROI_SHARE, example

FREE, HIDDEN = 0.15, 0.55
"""A spot is visible with less than the first share covered, and hidden above the second."""
INVERTED_SHARE = 0.13
EPOCHS, BATCH = 16, 128
SWATCHES = [(185, 50, 265, 110), (185, 115, 265, 165), (170, 350, 280, 440), (40, 380, 410, 450)]
"""The hair, the forehead, the neck and the shirt, in a portrait of 450 pixels."""


def examples(corpus: Path, london: Path, pictures: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the mesh's embedding of each example, and its targets.

    These are the covered share of each spot, and whether the fit is inverted. NaN is unknown.
    """
    rng, finder = np.random.default_rng(0), FaceFinder(0.5, torch.device("cpu"))
    paths = [path for n, (path, *_) in list_portraits(london).items() if n % LEFT_OUT_EVERY]
    portraits = (Image.open(path).convert("RGB").reduce(3) for path in sorted(paths))
    swatches = [np.asarray(portrait.crop(box)) for portrait in portraits for box in SWATCHES]
    files = pd.read_csv(corpus / "starter.csv")["video"].sample(frac=1, random_state=0)
    real = files.str.startswith("photos/")
    for file in pd.concat([files[real], files[~real]]).head(pictures):
        frames = list(open_video(corpus / file))
        image = frames[rng.integers(len(frames))].image
        for face in finder.find(image)[:1] * (9 if file.startswith("photos/") else 6):
            picture, covered = example(rng, image, face, swatches)
            inverted = rng.random() < INVERTED_SHARE
            shift, zoom = rng.normal(0, 0.06 if inverted else 0.015, (2, 2)) @ (1, 1j)
            roi = np.array([[shift, (-1 if inverted else 1) * ROI_SHARE * np.exp(zoom)]])
            (fitted,) = finder.fit([picture], roi)
            if fitted and inverted:  # As in tracking, the mesh settles into a place of its own.
                (fitted,) = finder.fit([picture], fitted.roi[None])
            if fitted and (fitted.roi[1].real < 0) == inverted:
                spots = np.where(inverted, np.nan, covered)
                yield fitted.embedding.astype(np.float16), np.append(spots, inverted)


def train_visibility(embeddings: Tensor, covered: Tensor) -> Visibility:
    network = Visibility()
    network.mean[:], network.scale[:] = embeddings.mean(0), embeddings.std(0) + 0.05
    hidden, sure = (covered > HIDDEN).float(), ((covered < FREE) | (covered > HIDDEN)).float()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    steps = len(covered) // BATCH
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, EPOCHS * steps)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(covered))[: steps * BATCH].split(BATCH):
            # Noise on each channel's gain keeps it from relying on a few of them.
            gains = (1 + 0.5 * torch.randn(BATCH, 3, 1, 128)).expand(-1, -1, 16, -1).flatten(1)
            logits = network.logits(network.mean + gains * (embeddings[rows] - network.mean))
            optimizer.zero_grad()
            F.binary_cross_entropy_with_logits(logits, hidden[rows], sure[rows]).backward()
            optimizer.step()
            schedule.step()
    return network


def fit_whitening(embeddings: Tensor) -> Whitening:
    """Shrink the leading principal components of uncovered faces to the size of the next one."""
    network = Whitening()
    for region, x in enumerate(embeddings.unflatten(1, (len(network.mean), -1)).unbind(1)):
        network.mean[region], network.scale[region] = x.mean(0), x.std(0) + 0.05
        standard = (x - network.mean[region]) / network.scale[region]
        _, sizes, axes = torch.svd_lowrank(standard, 2 * DIRECTIONS, niter=4)
        shrinkage = 1 - sizes[DIRECTIONS] / sizes[:DIRECTIONS]
        network.directions[region] = axes[:, :DIRECTIONS] * shrinkage.sqrt()
    return network


def save(embeddings: Tensor, covered: Tensor) -> None:
    torch.manual_seed(0)
    networks = {
        "visibility": train_visibility(embeddings, covered),
        "signature": fit_whitening(embeddings[covered.amax(1) < FREE]),
    }
    for name, network in networks.items():
        halves = {key: value.half() for key, value in network.state_dict().items()}
        save_file(halves, WEIGHTS / f"{name}.safetensors")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("london", type=Path)
    parser.add_argument("--pictures", type=int, default=3600)
    args = parser.parse_args()
    columns = zip(*examples(args.corpus, args.london, args.pictures), strict=True)
    save(*(torch.from_numpy(np.array(column)).float() for column in columns))


if __name__ == "__main__":
    main()
