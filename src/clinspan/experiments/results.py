"""A folder of results: one JSON file for each finished run, with no note text and no path of the machine."""

import json
from pathlib import Path
from typing import Any

from clinspan.core.atomic import replacing
from clinspan.core.errors import InputError, refuse_newer
from clinspan.experiments.plan import Plan, PlotPlan, Run

FORMAT = 1

Result = dict[str, Any]


class Results:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, run: Run) -> Path:
        return self.folder / f"{run}.json"

    def read(self, run: Run) -> Result | None:
        path = self.path(run)
        if not path.exists():
            return None
        try:
            result: Result = json.loads(path.read_bytes())
            refuse_newer(path, result["format"], FORMAT)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged; delete it to repeat its run") from None
        return result

    def of_row(self, plan: Plan, corpus: str, system: str) -> list[Result]:
        """One for each seed that has finished."""
        return [result for run in plan.repeats(corpus, system) if (result := self.read(run))]

    def of_plot(self, plan: Plan, plot: PlotPlan) -> dict[str, list[Result]]:
        """Those of each system that has any, or nothing while one point is all there is of a line."""
        rows = {name: own for name in plot.systems if (own := self.of_row(plan, plot.corpus, name))}
        return rows if len(rows) >= min(2, len(plot.systems)) else {}

    def write(self, run: Run, result: Result) -> None:
        with replacing(self.path(run)) as draft:
            draft.write_text(json.dumps({"format": FORMAT} | run._asdict() | result) + "\n", encoding="utf-8")


def find(results: list[Result], *path: str) -> list[Any]:
    """What each result has at this place, leaving out those that have nothing."""
    found: list[Any] = results
    for key in path:
        found = [value[key] for value in found if key in value]
    return found


def attribute_path(plan: Plan, corpus: str, attribute: str) -> tuple[str, ...]:
    """Where a result has an attribute's scores, as the corpus asks for them."""
    view = "unusual" if attribute in plan.corpora[corpus].unusual_only else "all"
    return "scores", "sequences", "attributes", attribute, view
