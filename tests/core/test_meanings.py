"""A status means the same in every output."""

import csv
import json

import pytest
from helpers import annotate, write_jsonl

from clinspan.core.meanings import Meaning
from clinspan.core.scheme import Attribute, Scheme
from clinspan.io.base import WriteOptions
from clinspan.io.writing import write_documents


def first_row(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return next(csv.DictReader(file))


@pytest.mark.parametrize(
    ("pair", "meaning", "verification"),
    [
        ("polarity=negative", "negated", "refuted"),
        ("assertion=absent", "negated", "refuted"),
        ("POLARITY=NEG", "negated", "refuted"),
        ("Negation=true", "negated", "refuted"),
        ("is_negated=True", "negated", "refuted"),
        ("Speculation=true", "possible", "provisional"),
        ("POLARITY=MAYBE_POS", "possible", "provisional"),
        ("Negation=false", "affirmed", "unconfirmed"),
        ("action=stop", "detail", "unconfirmed"),
        ("result=negative", "unknown", "unconfirmed"),
    ],
)
def test_all_outputs_agree(tmp_path, pair, meaning, verification):
    document = annotate(f"[fever|problem {pair}]", 1)
    # As in a stored model whose recipe listed nothing under `absent`.
    scheme, notices = Scheme.of("custom", [document]), []
    for name in ("a.csv", "note_nlp.csv", "a.fhir.ndjson"):
        write_documents([document], tmp_path / name, WriteOptions(scheme=scheme, notice=notices.append))
    present = verification == "unconfirmed"
    assert first_row(tmp_path / "a.csv")["present"].lower() == str(present).lower()
    assert first_row(tmp_path / "note_nlp.csv")["term_exists"] == "NY"[present]
    resource = json.loads((tmp_path / "a.fhir.ndjson").read_text())
    assert resource["verificationStatus"]["coding"][0]["code"] == verification
    assert f'data-meaning="{meaning}"' in document._repr_html_()
    assert sum("not known to deny" in notice for notice in notices) == 3 * (meaning == "unknown")


@pytest.mark.parametrize(
    ("name", "commonest_first", "default"),
    [
        ("assertion", ("absent", "present"), "present"),
        ("action", ("start", "none", "stop"), "none"),
        ("Negation", ("true",), None),
        ("side", ("left", "right"), None),
    ],
)
def test_the_default_is_never_just_the_commonest(name, commonest_first, default):
    assert Scheme("own", ("x",), (Attribute(name, commonest_first, ("x",)),)).default(name) == default


def test_a_scheme_gives_its_own_values_a_meaning():
    seen = Attribute("seen", ("nope", "yep"), ("x",))
    scheme = Scheme("own", ("x",), (seen,), {"seen": ("nope",)})
    assert scheme.meanings == {"seen": {"nope": Meaning.ABSENT, "yep": Meaning.AFFIRMED}}
    assert scheme.unknown_values() is None
    with pytest.warns(UserWarning, match="deny a mention: seen;"):
        Scheme("own", ("x",), (seen,)).warn_of_unknown_values()


def test_a_notice_quotes_only_the_values_of_a_status(cli, tmp_path):
    notes = write_jsonl(tmp_path / "a.jsonl", [annotate("[fever|problem polarity=doubted comment=Smith]")])
    assert "deny a mention: comment, polarity=doubted;" in cli("convert", notes, "-o", tmp_path / "a.csv").err


def test_a_page_strikes_out_brats_negation(cli, put, page, tmp_path):
    put("a.txt", "No fever. Cough.")
    standoff = put("a.ann", "T1\tFinding 3 8\tfever\nT2\tFinding 10 15\tCough\nA1\tNegation T1\n")
    assert cli("convert", standoff, "-o", tmp_path / "a.html").status == 0
    page.goto((tmp_path / "a.html").as_uri())
    marks = page.locator("#notes mark")
    lines = marks.evaluate_all("marks => marks.map(mark => getComputedStyle(mark).textDecorationLine)")
    assert (lines, marks.first.get_attribute("data-status")) == (["line-through", "none"], "Negation=true")
