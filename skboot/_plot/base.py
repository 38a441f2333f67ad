"""What the displays share."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REFERENCE = "reference"  # starts the gid of a line that belongs to no model


def pyplot() -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError(
            "skboot's plots need matplotlib. Install it with: pip install matplotlib"
        ) from error
    return plt


def is_reference(artist: Any) -> bool:
    return str(artist.get_gid()).startswith(REFERENCE)


class Display:
    """Sets ``ax_`` and ``figure_``, and keeps users' text from being read as mathematics."""

    ax_: Any
    figure_: Any

    def _axes(self, ax: "Axes | None", size: tuple[float, float] = (5.5, 4)) -> "Axes":
        if ax is None:
            ax = pyplot().subplots(figsize=size, layout="constrained")[1]
            ax.spines[["top", "right"]].set_visible(False)
        self.ax_, self.figure_ = ax, ax.figure
        return ax

    def _finish(self, x: str, y: str, legend: str | None = None, floor: float = 0) -> None:
        """Name the axes, and put a legend above ``floor``, a share of the height."""
        self.ax_.set_xlabel(x, parse_math=False)
        self.ax_.set_ylabel(y, parse_math=False)
        if not legend:
            return
        artists = [*self.ax_.lines, *self.ax_.patches, *self.ax_.collections]
        shown: dict[str, Any] = {}
        for artist in sorted(artists, key=is_reference):
            # matplotlib leaves out labels that start with an underscore, also the user's.
            if artist.get_label() and not artist.get_label().startswith(("_child", "_nolegend")):
                shown.setdefault(artist.get_label(), artist)
        box = self.ax_.legend(
            list(shown.values()),
            ["-"] * len(shown),
            loc=legend,
            frameon=False,
            fontsize="small",
            bbox_to_anchor=(0, floor, 1, 1 - floor),
        )
        for text, label in zip(box.get_texts(), shown, strict=True):
            text.set(text=label, parse_math=False)
