"""Which parts of a face are hidden, read from the features inside the mesh network."""

import torch
from torch import Tensor, nn

from aupt.face.mesh import EMBEDDING_SHAPE, EMBEDDING_SIZE
from aupt.facs.parts import Part

# fmt: off
SPOTS: dict[Part, tuple[tuple[int, ...], ...]] = {
    "brows": (
        (70, 63, 105, 66, 107, 53, 52, 65, 55), (300, 293, 334, 296, 336, 283, 282, 295, 285),
    ),
    "eyes": (
        (33, 160, 159, 158, 133, 153, 145, 144, 468), (263, 387, 386, 385, 362, 380, 374, 373, 473),
    ),
    "nose": ((4, 5, 2, 129, 358, 198, 420, 205, 425, 36, 266),),
    "mouth": ((61, 291, 0, 17, 13, 14, 40, 270, 91, 321, 81, 311),),
}
"""Each part's landmarks, with its two sides apart. A part is hidden if either side is."""
# fmt: on
_WIDTH = 32


class Visibility(nn.Module):
    """A small classifier. `load_network(Visibility(), "visibility")` gives it its weights.

    It also tells where the mesh has fitted an upright face to one that is upside down.
    """

    mean: Tensor
    scale: Tensor

    def __init__(self) -> None:
        super().__init__()
        regions, cells, channels = EMBEDDING_SHAPE
        self.register_buffer("mean", torch.zeros(EMBEDDING_SIZE))
        self.register_buffer("scale", torch.ones(EMBEDDING_SIZE))
        self.regions = nn.ModuleList(
            nn.Sequential(
                nn.Linear(channels, _WIDTH),
                nn.ReLU(),
                nn.Flatten(),
                nn.Dropout(0.2),
                nn.Linear(cells * _WIDTH, _WIDTH),
                nn.ReLU(),
            )
            for _ in range(regions)
        )
        self.head = nn.Linear(regions * _WIDTH, sum(map(len, SPOTS.values())) + 1)

    def forward(self, embeddings: Tensor) -> tuple[Tensor, Tensor]:
        """Return the probabilities that each part is hidden (N, 4), and the face inverted (N,)."""
        *sides, inverted = (
            self.logits(embeddings).sigmoid().split([*map(len, SPOTS.values()), 1], 1)
        )
        return torch.stack([own.amax(1) for own in sides], 1), inverted[:, 0]

    def logits(self, embeddings: Tensor) -> Tensor:
        """Return (N, 7) the log-odds that each of `SPOTS` is hidden, and the face inverted."""
        maps = ((embeddings - self.mean) / self.scale).unflatten(1, EMBEDDING_SHAPE).unbind(1)
        return self.head(torch.cat([net(x) for net, x in zip(self.regions, maps, strict=True)], 1))
