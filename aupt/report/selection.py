"""Where on the face the selected features lie (Jiang et al., Fig. 7)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from matplotlib.axes import Axes
from numpy.typing import NDArray

from aupt.face.registration import registered_template
from aupt.features import Descriptor
from aupt.model.classifier import Classifier

# fmt: off
_HALF_FACE = (
    (10, 109, 67, 103, 54, 21, 162, 127, 234, 93, 132, 58, 172, 136, 150, 149, 176, 148, 152),
    (70, 63, 105, 66, 107),
    (33, 246, 161, 160, 159, 158, 157, 173, 133, 155, 154, 153, 145, 144, 163, 7, 33),
    (122, 217, 209, 129, 98, 97, 2),
    (0, 37, 39, 40, 185, 61, 146, 91, 181, 84, 17),
    (61, 80, 81, 82, 13),
)
"""The landmarks along the outline, a brow, an eye, the nose and the lips."""
# fmt: on


@dataclass(frozen=True)
class SelectedFeatures:
    """The features that boosting selected for some classifiers, counted by block and by kind."""

    blocks: NDArray[np.int64]
    """(rows, columns) how many histogram bins were selected in each block."""
    shares: dict[str, float]
    """The share of the features that come from each plane, such as XY, and from geometry."""
    windows: list[int]
    """Each classifier's window, in frames."""

    @staticmethod
    def by(classifiers: Sequence[Classifier], descriptor: Descriptor) -> "SelectedFeatures":
        """Count the selected features.

        Args:
            classifiers: Those to count together, such as one AU's activation in every fold.
            descriptor: The descriptor whose histogram bins they read.

        Returns:
            The counts, summed over the classifiers.
        """
        # Any further features are the linear term's, which takes them without selecting.
        features = torch.cat([one.features[: len(one.low)] for one in classifiers]).cpu().numpy()
        bins = np.bincount(features, minlength=descriptor.n_features)[: descriptor.n_features]
        counts = bins.reshape(*descriptor.blocks, len(descriptor.planes), -1).sum(-1)
        kinds = dict(zip(descriptor.planes, counts.sum((0, 1)), strict=True))
        kinds["geometry"] = len(features) - counts.sum()
        return SelectedFeatures(
            counts.sum(-1),
            {kind: count / len(features) for kind, count in kinds.items()},
            [classifier.window for classifier in classifiers],
        )

    def draw(self, axes: Axes) -> None:
        """Draw the counts on ``axes``, over the template face, which is no participant's."""
        most, (rows, columns) = max(self.blocks.max(), 1), self.blocks.shape
        axes.imshow(self.blocks, "Oranges", vmin=0, vmax=1.6 * most, extent=(-0.5, 0.5, 0.5, -0.5))
        face = registered_template().numpy()
        for line in _HALF_FACE:
            x, y = face[list(line)].T
            axes.plot(x, y, -x, y, color="#8a8a8a", lw=0.9)
        for row, column in np.argwhere(self.blocks):
            place = ((column + 0.5) / columns - 0.5, (row + 0.5) / rows - 0.5)
            size = min(9, 75 / max(rows, columns))
            axes.text(*place, str(self.blocks[row, column]), ha="center", va="center", size=size)
        axes.set(xlim=(-0.5, 0.5), ylim=(0.5, -0.5), xticks=[], yticks=[])
        axes.spines[:].set_color("#cccccc")
