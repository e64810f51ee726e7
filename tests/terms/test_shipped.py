import json
from importlib import import_module
from pathlib import Path

import pytest

from clinspan.terms.index import Concept, Index
from clinspan.terms.shipped import ALIASES, OFFICIAL
from clinspan.terms.terminology import Terminology
from clinspan.terms.words import DATA, rules_digest


def test_the_indexes_were_built_from_the_present_lists_and_rules(monkeypatch):
    """If not, run scripts/build_vocabularies."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts" / "build_vocabularies")
    assert Index(ALIASES).about["lists"] == import_module("lists").digest()
    assert Index(ALIASES).about["rules"] == Index(OFFICIAL).about["rules"] == rules_digest()


def test_all_that_ships_is_within_15_mb():
    assert sum(path.stat().st_size for path in DATA.iterdir()) <= 15_000_000


@pytest.mark.parametrize(
    ("term", "inside", "outside"),
    [
        ("heart failure", "ICD10CM:I50.22", "ICD10CM:I10"),
        ("type 2 diabetes", "ICD10CM:E11.42", "ICD10CM:E10.9"),
        ("asthma", "ICD10CM:J45.40", "ICD10CM:J44.9"),
        ("statins", "RxNorm:83367", "RxNorm:4603"),
        ("antibiotics", "RxNorm:723", "RxNorm:4603"),
        ("CBC", "LOINC:718-7", "LOINC:2951-2"),
        ("e119", "ICD10CM:E11.9", "ICD10CM:E11.8"),
    ],
)
def test_a_term_takes_in_what_lies_below_it(term, inside, outside):
    terminology = Terminology()
    [meaning] = terminology.lookup(term).meanings
    taken = {one for top in meaning.scope for one in (top, *terminology.descendants(top))}
    assert (Concept(*inside.split(":")) in taken, Concept(*outside.split(":")) in taken) == (True, False)


def test_the_command_shows_a_meaning_and_what_lies_below(cli):
    assert "ICD10CM I21.9 Acute myocardial infarction" in cli("codes", "heart attack").out
    [meaning] = json.loads(cli("codes", "I50", "--json").out)
    assert "I50.22" in [below["code"] for below in meaning["below"]]


def test_a_label_settles_an_ambiguous_term(cli):
    assert len(json.loads(cli("codes", "potassium", "--json").out)) == 2
    [meaning] = json.loads(cli("codes", "potassium", "--label", "test", "--json").out)
    assert meaning["codes"][0]["code"] == "2823-3"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["zork failure"], "The nearest: "), ([""], "no code is known"), (["gout", "--label", "problm"], "did you mean")],
)
def test_what_is_unknown_is_refused(cli, arguments, cause):
    result = cli("codes", *arguments)
    assert (result.status, cause in result.err) == (2, True)
