"""A cohort as a file, or on a terminal."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from clinspan.cohort import page, table
from clinspan.cohort.evidence import Quote
from clinspan.cohort.patients import Cohort
from clinspan.core.errors import InputError
from clinspan.core.printing import printable
from clinspan.io.base import WriteOptions
from clinspan.io.formats import FORMATS, by_name, by_suffix
from clinspan.io.jsonl import encode_line
from clinspan.io.writing import ROW_FORMATS, check_output, opened

PAGE = "html"

_WRITTEN = (*ROW_FORMATS, "jsonl", PAGE)
_WORDS_AROUND = 5


def checked_format(output: Path | None, name: str | None, inputs: Iterable[Path | None]) -> str:
    entry = by_name(name) if name else FORMATS["csv"] if output is None else by_suffix(output.name)
    if entry is None or entry.name not in _WRITTEN:
        fault = f"a cohort cannot be written as '{name}'" if name else f"{output}: its name tells no format of a cohort"
        raise InputError(f"{fault}; give --to one of: {', '.join(_WRITTEN)}")
    check_output(output, entry, inputs)
    return entry.name


def write(
    cohort: Cohort, output: Path | None, name: str, remarks: Sequence[str], notice: Callable[[str], None]
) -> None:
    columns, rows = table.columns(cohort.definition), table.rows(cohort)
    with opened(output) as stream:
        if name == PAGE:
            page.write(cohort, remarks, stream, notice)
        elif name == "jsonl":
            stream.writelines(encode_line(dict(zip(columns, row, strict=True))) for row in rows)
        else:
            options = WriteOptions(output=output, rows="patients", notice=notice)
            FORMATS[name].module.write_rows(columns, rows, stream, options)


def show(cohort: Cohort, console: Console) -> None:
    """Each patient, with the best evidence on each criterion that their notes speak of."""
    definition = cohort.definition
    is_plain = len(definition.names) == 1
    shown = Table(box=None, pad_edge=False, header_style="dim")
    for header in ("patient", "in cohort", *(() if is_plain else ("criterion", "met")), "status", "evidence"):
        shown.add_column(header, no_wrap=header != "evidence")
    for outcome in cohort.outcomes():
        pairs = zip(definition.criteria, outcome.patient.evidence, strict=True)
        lines = {criterion.name: _quoted(evidence.best(criterion)) for criterion, evidence in pairs if evidence}
        lines |= {name: [] for name in definition.rules if outcome.met[name]}
        cells = [Text(printable(str(outcome.patient.id))), _answer(outcome.in_cohort)]
        if not lines:
            shown.add_row(*cells)
        for name, quoted in lines.items():
            shown.add_row(*cells, *(() if is_plain else (Text(name), _answer(outcome.met[name]))), *quoted)
            cells = [Text(), Text()]
    console.print(shown)


def _answer(holds: bool) -> Text:
    return Text("yes", "bold green") if holds else Text("no")


def _quoted(quote: Quote) -> list[Text]:
    """Its status, and the words of its sentence that are nearest."""
    before = " ".join(quote.before.split(". ")[-1].split(" ")[-_WORDS_AROUND - 1 :])
    after = " ".join(quote.after.split(". ")[0].split(" ")[: _WORDS_AROUND + 1]).removesuffix(".")
    words = Text.assemble(printable(before), (printable(quote.words), "bold"), printable(after))
    return [Text(printable(quote.reason)), words]
