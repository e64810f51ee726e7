"""An evaluation's report, for a person at a terminal."""

from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from clinspan.core.printing import printable


def show_report(report: dict[str, Any], console: Console) -> None:
    measures = ("precision", "recall", "F1", "95% interval", "gold")
    if not report["keep_spans"]:
        rows = [("all", report["entities"], report["overlap"])]
        rows += [(label, own["exact"], own["overlap"]) for label, own in report["labels"].items()]
        cells = [(name, *_cells(exact), f"{overlap['f1']:.1f}") for name, exact, overlap in rows]
        _table(console, ("entities", *measures, "overlap F1"), cells)
    values = {name: own for name, own in report.items() if "=" in name}
    if report["keep_spans"]:
        _table(console, ("on given spans", *measures), [(name, *_cells(own)) for name, own in values.items()])
    elif values:
        strict = report["end_to_end"]
        cells = [(name, *_cells(strict.get(name, own))) for name, own in values.items()]
        _table(console, ("end to end", *measures), cells)
    if "present" in report:
        _table(console, ("by overlap", *measures), [("present", *_cells(report["present"]))])
    if "relations" in report:
        relations = {"all": report["relations"]} | report["relation_labels"]
        _table(console, ("relations", *measures), [(name, *_cells(own)) for name, own in relations.items()])
    headers = "as tag sequences", "accuracy", "span F1", "macro F1", "without BILOU", "unbroken F1"
    _table(console, headers, _sequence_rows(report))
    confusions = [(row["kind"], row["gold"], row["found"], str(row["count"])) for row in report["confusions"]]
    _table(console, ("commonest errors", "gold", "found", "count"), confusions)
    thresholds = [tuple(map(str, row.values())) for row in report["thresholds"]]
    _table(console, ("lowest score kept", "precision", "recall"), thresholds)
    _table(
        console,
        ("score", "calibration error"),
        [(name, f"{error:.3f}") for name, error in report["calibration_error"].items()],
    )


def _sequence_rows(report: dict[str, Any]) -> list[tuple[str, ...]]:
    sequences = report["sequences"]
    rows = {"entities": sequences["entities"]} if "entities" in sequences and not report["keep_spans"] else {}
    for name, own in sequences.get("attributes", {}).items():
        rows |= {name: own["all"], f"{name}, unusual only": own["unusual"]}
    cells = (("bilou", "accuracy"), ("span", "f1"), ("bilou", "f1"), ("plain", "f1"), ("unbroken", "f1"))
    return [
        (name, *(f"{own[view][rate]:.1f}" if view in own else "-" for view, rate in cells))
        for name, own in rows.items()
    ]


def _cells(scores: dict[str, Any]) -> list[str]:
    rates = [f"{scores[name]:.1f}" for name in ("precision", "recall", "f1")]
    return [*rates, "{:.1f}-{:.1f}".format(*scores["interval"]), str(scores["gold"])]


def _table(console: Console, headers: tuple[str, ...], rows: list[Any]) -> None:
    if rows:
        first = Column(headers[0], overflow="fold")
        table = Table(first, *(Column(header, justify="right") for header in headers[1:]), box=None, pad_edge=False)
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(table, "")
