"""Labels that are quick to draw again, for a figure that is saved for thousands of clips."""

from functools import lru_cache
from typing import cast

import numpy as np
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D, Bbox

_SHARE_BEFORE = {"left": 0, "bottom": 0, "baseline": 0, "right": 1, "top": 1}
"""How much of a text lies left of or below its position, by alignment. Otherwise it is half."""
_LINE_SPACING, _CAP_HEIGHT = 1.2, 0.73


class CachedText(Text):
    """A Matplotlib ``Text`` that keeps its letters' outlines from one figure to the next.

    Matplotlib lays out and rasterises each label anew, which takes longer than all the rest of a
    timeline. Only plain, upright text in a raster image is drawn from the cache.
    """

    @classmethod
    def convert(cls, text: Text) -> None:
        """Make a ``Text`` that Matplotlib created, such as a tick label, use the cache."""
        text.__class__ = cls

    def draw(self, renderer: RendererBase) -> None:
        if not self._is_plain(renderer):
            super().draw(renderer)
            return
        context = renderer.new_gc()
        context.set_foreground(self.get_color())
        context.set_linewidth(0.1)
        context.set_snap(False)
        outline, _, placement = self._placed(renderer)
        renderer.draw_path(context, outline, placement, context.get_rgb())
        context.restore()
        self.stale = False

    def get_window_extent(
        self, renderer: RendererBase | None = None, dpi: float | None = None
    ) -> Bbox:
        if dpi or not renderer or not self._is_plain(renderer):
            return super().get_window_extent(renderer, dpi)
        _, box, placement = self._placed(renderer)
        return Bbox(placement.transform(box))

    def _is_plain(self, renderer: RendererBase) -> bool:
        text = self.get_text()
        styled = self.get_rotation() or self.get_bbox_patch() or self.get_path_effects()
        special = "$" in text or self.get_usetex() or self.get_alpha() is not None
        shown = self.get_visible() and bool(text.strip())
        return isinstance(renderer, RendererAgg) and shown and not (styled or special)

    def _placed(self, renderer: RendererBase) -> tuple[Path, np.ndarray, Affine2D]:
        alignment = self.get_horizontalalignment(), self.get_verticalalignment()
        outline, box = _outline(self.get_text(), self.get_fontproperties().copy(), *alignment)
        x, y = self.get_transform().transform(self.get_unitless_position())
        scale = cast(float, renderer.points_to_pixels(1))
        return outline, box, Affine2D.from_values(scale, 0, 0, scale, x, y)


@lru_cache(1024)
def _outline(
    text: str, font: FontProperties, horizontal: str, vertical: str
) -> tuple[Path, np.ndarray]:
    """The letters and their box's corners (2, 2), in points from the text's position."""
    size, lines = font.get_size_in_points(), text.split("\n")
    height = size * (_CAP_HEIGHT + _LINE_SPACING * (len(lines) - 1))
    before, below = (_SHARE_BEFORE.get(alignment, 0.5) for alignment in (horizontal, vertical))
    paths, widest = [], 0.0
    for number, line in enumerate(reversed(lines)):
        if line.strip():
            path = TextPath((0, 0), line, prop=font)
            widest = max(widest, width := np.asarray(path.vertices)[:, 0].max())
            shift = -before * width, number * _LINE_SPACING * size - below * height
            paths.append(Path(path.vertices + np.array(shift), path.codes))
    box = np.array([[-before, -below], [1 - before, 1 - below]]) * (widest, height)
    return Path.make_compound_path(*paths), box
