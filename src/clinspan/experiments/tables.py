"""Stored results to Markdown tables."""

from collections.abc import Iterable, Sequence
from statistics import fmean, stdev
from typing import Any

from clinspan.core.atomic import replacing
from clinspan.experiments.plan import Plan, TablePlan
from clinspan.experiments.results import Result, Results, attribute_path, find

FILE = "tables.md"

_NOTHING = "-"
_LEGEND = (
    "Scores are percentages on the test data. In brackets is the 95% interval from resampling its documents. "
    "With several seeds, figures and the ends of intervals are means, and \u00b1 gives the standard deviation. "
    "Training time leaves out the one pass through frozen embeddings, which runs share."
)

Cells = dict[str, str]
"""By the column's heading."""


def write_tables(plan: Plan, results: Results) -> None:
    """A row, column, table or plot without a result is left out."""
    runs = plan.runs()
    finished = [result for run in runs if (result := results.read(run))]
    parts = [f"# {plan.title}", plan.note.strip(), _LEGEND]
    if len(finished) < len(runs):
        parts.append(f"Finished, and shown here: {len(finished)} of the plan's {len(runs)} runs.")
    for table in plan.tables:
        if written := list(filter(None, _tables(plan, table, results))):
            parts += [f"## {table.title}", *written]
    for plot in plan.plots:
        if results.of_plot(plan, plot):
            parts += [f"## {plot.title}", f"![{plot.title}]({plot.name}.svg)"]
    if finished:
        processors = ", ".join(sorted(set(find(finished, "processor"))))
        parts += ["## Data and hardware", _markdown(_sizes(finished)), f"Processor: {processors}."]
    with replacing(results.folder / FILE) as draft:
        draft.write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")


def _tables(plan: Plan, table: TablePlan, results: Results) -> Iterable[str]:
    rows = {row: own for row in plan.rows(table) if (own := results.of_row(plan, *row))}
    corpora = dict.fromkeys(corpus for corpus, _ in plan.rows(table))
    if columns := [column for column in table.columns if column != "labels"]:
        lines = []
        for (corpus, system), own in rows.items():
            names = {"System": _system_title(plan, corpus, system, own)}
            if len(corpora) > 1:
                names["Corpus"] = plan.corpora[corpus].title or corpus
            cells: Cells = {}
            for column in columns:
                # Two sets of columns with an F1 each must differ in their headings.
                several = sum(name == "entities" or ":" in name for name in columns) > 1
                cells |= _cells(plan, corpus, column, own, f"{column.rpartition(':')[2]}: " * several)
            if set(cells.values()) != {_NOTHING}:
                lines.append(names | cells)
        yield _markdown(lines)
    for corpus in corpora if "labels" in table.columns else ():
        systems = {_system_title(plan, *row, own): own for row, own in rows.items() if row[0] == corpus}
        yield _markdown(_by_label(plan.corpora[corpus].title or corpus, systems))


def _system_title(plan: Plan, corpus: str, system: str, results: Sequence[Result]) -> str:
    title, planned = plan.systems[system].title or system, len(plan.repeats(corpus, system))
    return title if len(results) == planned else f"{title} ({len(results)} of {planned} seeds)"


def _cells(plan: Plan, corpus: str, column: str, results: list[Result], prefix: str) -> Cells:
    if column == "cost":
        return _cost(results)
    if column == "negation":
        scores = find(results, "given_spans", plan.corpora[corpus].negation)
        return {"Given spans: P": _mean(scores, "precision"), "Given spans: R": _mean(scores, "recall")} | {
            "Given spans: F1": _f1(scores)
        }
    if column == "entities":
        sequences, spans = find(results, "scores", "sequences", "entities"), find(results, "scores", "entities")
    else:
        sequences = find(results, *attribute_path(plan, corpus, column.partition(":")[2]))
        spans = find(sequences, "span")
    bilou = find(sequences, "bilou")
    cells = {"Accuracy": _mean(bilou, "accuracy"), "P": _mean(spans, "precision"), "R": _mean(spans, "recall")}
    cells["Span F1"] = _f1(spans)
    if column != "entities":
        cells["Span F1, no BILOU"] = _f1(find(sequences, "unbroken"))
        cells |= {"Macro P": _mean(bilou, "precision"), "Macro R": _mean(bilou, "recall"), "Macro F1": _f1(bilou)}
        cells["Macro F1, no BILOU"] = _f1(find(sequences, "plain"))
    return {prefix + heading: cell for heading, cell in cells.items()}


def _cost(results: list[Result]) -> Cells:
    seconds, speeds = find(results, "training", "cpu_seconds"), find(results, "speed", "words_a_cpu_second")
    at_least = "over " * any(find(results, "training", "resumed"))
    back_ends = ", ".join(sorted(set(find(results, "speed", "back_end"))))
    return {
        "Training, CPU s": f"{at_least}{fmean(seconds):,.0f}" if seconds else _NOTHING,
        "Words a CPU s": f"{fmean(speeds):,.0f} ({back_ends})" if speeds else _NOTHING,
    }


def _by_label(title: str, systems: dict[str, list[Result]]) -> list[Cells]:
    """A row for each label, commonest first, with each system's F1."""
    labels = {name: find(results, "scores", "labels") for name, results in systems.items()}
    gold = {label: own["exact"]["gold"] for each in labels.values() for one in each for label, own in one.items()}
    return [
        {title: label, "Gold spans": f"{gold[label]:,}"}
        | {name: _f1(find(each, label, "exact")) for name, each in labels.items() if each}
        for label in sorted(gold, key=lambda label: (-gold[label], label))
    ]


def _sizes(results: Sequence[Result]) -> list[Cells]:
    """One row for the corpora that read the same documents."""
    titles: dict[tuple[str, ...], dict[str, None]] = {}
    splits = "train", "dev", "test"
    for result in results:
        sizes = tuple("{documents:,} / {words:,}".format(**result["data"][split]) for split in splits)
        titles.setdefault(sizes, {})[result["corpus"]] = None
    return [
        {"Corpus": ", ".join(names)}
        | {f"{split}: documents / words": size for split, size in zip(splits, sizes, strict=True)}
        for sizes, names in titles.items()
    ]


def _mean(scores: list[Any], key: str) -> str:
    return f"{fmean(find(scores, key)):.1f}" if scores else _NOTHING


def _f1(scores: list[Any]) -> str:
    if not scores:
        return _NOTHING
    spread = f" \u00b1 {stdev(find(scores, 'f1')):.1f}" if len(scores) > 1 else ""
    low, high = map(fmean, zip(*find(scores, "interval"), strict=True))
    return f"{_mean(scores, 'f1')}{spread} ({low:.1f}-{high:.1f})"


def _markdown(rows: Sequence[Cells]) -> str:
    if not rows:
        return ""
    headings = [heading for heading in rows[0] if any(row[heading] != _NOTHING for row in rows)]
    lines = [headings, ["---"] * len(headings), *([row[heading] for heading in headings] for row in rows)]
    return "\n".join("| " + " | ".join(map(_escape, line)) + " |" for line in lines)


def _escape(cell: str) -> str:
    """A label comes from a corpus, and must not end its cell or open a tag."""
    return "".join(f"\\{mark}" if mark in "\\|<[" else mark for mark in " ".join(cell.split()))
