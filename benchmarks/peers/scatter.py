"""The plot of accuracy against speed."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def save_scatter(
    points: dict[str, tuple[float, float]], path: Path, *, grey: Collection[str] = (), **settings: Any
) -> None:
    """Each point is a speed and a score. `settings` are those of matplotlib's axes."""
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for name, point in points.items():
        axes.scatter(*point, s=70, color="#888888" if name in grey else "#0b6e99", zorder=3)
        axes.annotate(name, point, xytext=(0, 9), textcoords="offset points", ha="center")
    axes.set(xlabel="words a CPU second", xmargin=0.2, ymargin=0.2, **settings)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
