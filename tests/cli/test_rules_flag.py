import json

import pytest
from helpers import annotate, read_jsonl, write_jsonl

from clinspan.pipeline.rules.file import RuleFile
from clinspan.pipeline.settings import Settings

TERM = '[[term]]\ntext = "Zork"\nlabel = "procedure"\n'


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "site.toml").write_bytes(TERM.replace("\n", "\r\n").encode("utf-8-sig"))
    return tmp_path / "site.toml"


def test_tag_and_evaluate_apply_the_rules(cli, rules, tmp_path):
    gold = write_jsonl(tmp_path / "gold.jsonl", [annotate("[Zork|procedure]")])
    (document,) = read_jsonl(cli("tag", gold, "--rules", rules).out)
    assert [(entity["label"], entity["source"]) for entity in document["entities"]] == [("procedure", "rule")]
    assert json.loads(cli("evaluate", gold, "--rules", rules, "--json").out)["entities"]["f1"] == 100


def test_a_bad_rule_stops_a_command_before_it_begins(cli, rules, tmp_path):
    rules.write_text(TERM + "cod = 1")
    for command in ("tag", "--text", "Zork", "-o", tmp_path / "out.csv"), ("serve", "--port", "0"):
        result = cli(*command, "--rules", rules)
        assert (result.status, f"{rules}, line 4: " in result.err) == (2, True)
    assert list(tmp_path.iterdir()) == [rules]


def test_a_job_is_known_by_what_its_rules_say_and_not_where_they_lie():
    files = RuleFile("a", TERM), RuleFile("b", TERM), RuleFile("a", TERM.lower()), None
    first, moved, changed, none = (Settings(rules=file).fingerprint for file in files)
    assert first == moved
    assert len({first, changed, none}) == 3
    assert "Zork" not in first
