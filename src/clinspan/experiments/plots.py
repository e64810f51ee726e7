"""Stored results to plots of F1 against a setting."""

from statistics import fmean
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from clinspan.core.atomic import replacing
from clinspan.experiments.plan import Plan, PlotPlan
from clinspan.experiments.results import Results, attribute_path, find

# Text stays text and ids are fixed, so that the file is small and the same results give the same bytes.
_STYLE: dict[Any, Any] = {"svg.fonttype": "none", "svg.hashsalt": "clinspan", "text.parse_math": False}


def write_plot(plan: Plan, plot: PlotPlan, results: Results) -> None:
    """Each line has its 95% interval as a band."""
    rows = [(plot.systems[name], own) for name, own in results.of_plot(plan, plot).items()]
    if not rows:
        return
    lines: dict[str, tuple[str, ...]] = {"entities, span F1": ("scores", "entities")}
    for name in plot.attributes:
        path = attribute_path(plan, plot.corpus, name)
        lines |= {f"{name}, span F1": (*path, "span"), f"{name}, macro F1 without BILOU": (*path, "plain")}
    with matplotlib.rc_context(_STYLE), replacing(results.folder / f"{plot.name}.svg") as draft:
        figure = Figure(figsize=(6.4, 4), layout="constrained")
        axes = figure.subplots()
        for label, path in lines.items():
            points = sorted(
                (place, fmean(find(scores, "f1")), *map(fmean, zip(*find(scores, "interval"), strict=True)))
                for place, own in rows
                if (scores := find(own, *path))
            )
            places, f1, low, high = ([point[index] for point in points] for index in range(4))
            axes.plot(places, f1, marker="o", label=label)
            axes.fill_between(places, low, high, alpha=0.2)
        axes.set(title=plot.title, xlabel=plot.axis, ylabel="F1 (%)", xscale="log" if plot.logarithmic else "linear")
        axes.set_xticks(list(plot.systems.values()), [f"{place:g}" for place in plot.systems.values()])
        axes.minorticks_off()
        axes.legend()
        figure.savefig(draft, format="svg", metadata={"Date": None})
