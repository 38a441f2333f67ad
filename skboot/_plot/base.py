"""What the displays share."""

from typing import Any


def pyplot() -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "skboot's plots need matplotlib. Install it with: pip install matplotlib"
        ) from error
    return plt


class Display:
    """Sets ``ax_`` and ``figure_``, and keeps users' text from being read as mathematics."""

    ax_: Any
    figure_: Any

    def _axes(self, ax: Any, size: tuple[float, float] = (5.5, 4)) -> Any:
        if ax is None:
            ax = pyplot().subplots(figsize=size, layout="constrained")[1]
            ax.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = ax, ax.figure
        return ax

    def _finish(self, x: str, y: str, legend: str | None = None) -> None:
        self.ax_.set_xlabel(x, parse_math=False)
        self.ax_.set_ylabel(y, parse_math=False)
        if legend:
            artists = [*self.ax_.lines, *self.ax_.patches, *self.ax_.collections]
            # matplotlib leaves out labels that start with an underscore, also the user's.
            shown = [a for a in artists if not a.get_label().startswith(("_child", "_nolegend"))]
            box = self.ax_.legend(
                shown, ["-"] * len(shown), loc=legend, frameon=False, fontsize="small"
            )
            for text, artist in zip(box.get_texts(), shown, strict=True):
                text.set(text=artist.get_label(), parse_math=False)
