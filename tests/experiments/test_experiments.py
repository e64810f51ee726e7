import json
from pathlib import Path

import pytest
from helpers import annotate, toy_notes, write_jsonl

import clinspan
from clinspan.experiments import runner
from clinspan.experiments.negex import NegEx
from clinspan.experiments.plan import load_plan
from clinspan.experiments.results import Results
from clinspan.training.monitor import Monitor

PLANS = Path(__file__).parents[2] / "experiments" / "near"
PLAN = """
seeds = [0, 1]
set = { epochs = 2, export = "torch", encoder.hidden = 8, transformer = "TRANSFORMER" }
[corpora.toy]
train = "toy.jsonl"
dev = "toy.jsonl"
test = "toy.jsonl"
max_train = 12
max_dev = 3
[systems.small]
recipe = "near/n-crf"
set = { training.batch_size = 32, training.learning_rate = 0.05 }
[systems.negex]
baseline = "negex"
[[tables]]
title = "All"
columns = ["entities", "labels", "attribute:polarity", "negation", "cost"]
"""


@pytest.fixture
def experiment(cli, tmp_path, tiny_transformer):
    write_jsonl(tmp_path / "toy.jsonl", toy_notes())

    def run(*arguments, plan=PLAN, output="results", data=("--data", tmp_path)):
        (tmp_path / "plan.toml").write_text(plan.replace("TRANSFORMER", tiny_transformer.as_posix()))
        return cli("experiment", tmp_path / "plan.toml", *data, "-o", tmp_path / output, *arguments)

    return run


def rows(path):
    lines = [line for line in path.read_text().splitlines() if line.startswith("| ")]
    return [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]


def test_a_plan_is_run_stored_tabulated_and_not_run_again(experiment, cli, tmp_path, monkeypatch):
    result = experiment("--keep-models")
    assert result.status == 0, result.err
    folder = tmp_path / "results"
    stored = [json.loads((folder / f"toy/small.{seed}.json").read_text()) for seed in (0, 1)]
    assert [own["recipe"]["training"].get("seed", 0) for own in stored] == [0, 1]
    assert stored[0]["data"]["train"]["documents"] == 12
    assert not (tmp_path / "results.partial").exists()
    for path in (*folder.glob("toy/*.json"), folder / "tables.md"):
        assert not any(secret in path.read_text() for secret in (str(tmp_path.parent), "aspirin", "fever"))
    evaluated = cli("evaluate", tmp_path / "toy.jsonl", "--model", folder / "toy/small.0.model", "--json")
    assert json.loads(evaluated.out)["sequences"] == stored[0]["scores"]["sequences"]

    headings, _, small, negex, *rest = rows(folder / "tables.md")
    mean = sum(own["scores"]["entities"]["f1"] for own in stored) / 2
    assert small[headings.index("entities: Span F1")].startswith(f"{mean:.1f} \u00b1 ")
    assert negex[headings.index("Given spans: F1")] == "100.0 (100.0-100.0)"
    assert [row[:2] for row in rest[2:4]] == [["problem", "24"], ["medication", "16"]]

    tables = (folder / "tables.md").read_text()
    monkeypatch.delattr(runner, "train")
    assert "3 runs, of which 3 are finished" in experiment().err
    (folder / "tables.md").unlink()
    assert experiment(data=()).status == 0
    assert (folder / "tables.md").read_text() == tables
    assert "small.0.json is the result of other settings (recipe)" in experiment("--set", "epochs=3").err
    write_jsonl(tmp_path / "toy.jsonl", toy_notes()[1:])
    assert "other settings (data)" in experiment().err


def test_an_interrupted_plan_resumes_to_the_same_scores(experiment, tmp_path, monkeypatch):
    plan = PLAN.replace("[0, 1]", "[0]")
    experiment("--only", "*/small", plan=plan, output="whole")
    assert "negex (not run)" in (tmp_path / "whole/tables.md").read_text()

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Monitor, "epoch", interrupt)
        assert experiment(plan=plan).status != 0
    assert "resuming after 1 epochs" in experiment(plan=plan).err
    whole, resumed = (json.loads((tmp_path / name / "toy/small.0.json").read_text()) for name in ("whole", "results"))
    assert resumed["scores"] == whole["scores"]
    assert "| over " in (tmp_path / "results/tables.md").read_text()


def test_a_row_may_be_an_existing_model(experiment, tmp_path):
    gold = annotate("No [chest pain|problem polarity=negative].")
    write_jsonl(tmp_path / "toy.jsonl", [gold])
    assert experiment(plan='corpora.toy.test = "toy.jsonl"\nsystems.shipped.model = "default"').status == 0
    assert clinspan.load()(gold.text).entities[0].text == "chest pain"
    assert rows(tmp_path / "results/tables.md")[2][:5] == ["shipped", "100.0", "100.0", "100.0", "100.0 (100.0-100.0)"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("max_train", "max_trian", "unknown key 'corpora.toy.max_trian'; did you mean 'max_train'?"),
        ("seeds", "format = 2\nseeds", "format 2, newer than 1"),
        ("seeds", 'extends = "plan.toml"\nseeds', "extends itself"),
        ("[0, 1]", "[0, 1", "not TOML"),
        ('"cost"', '"costs"', "did you mean 'cost'?"),
        ("attribute:polarity", "attribute:polarty", "no attribute 'polarty'; did you mean 'polarity'?"),
        ("max_dev = 3", 'negation = "polarity=NEG"', "'polarity' has no value 'NEG'"),
        ('title = "All"', 'title = "All"\nsystems = ["smal"]', "did you mean 'small'?"),
        ('baseline = "negex"', 'like = "smal"', "did you mean 'small'?"),
        ('baseline = "negex"', 'title = "nothing"', "give just one of"),
        ('baseline = "negex"', 'like = "small"\nset.encoder.hiden = 1', "did you mean 'hidden'?"),
        ('baseline = "negex"', 'like = "small"\nset.transformer = "/no/such"', "could not be loaded"),
        ('baseline = "negex"', 'like = "small"\nset.embeddings.vectors.path = "none.txt"', "none.txt: no such file"),
        ('test = "toy.jsonl"', 'test = "gone.jsonl"', "gone.jsonl: no such file"),
    ],
)
def test_a_bad_plan_is_refused_before_any_run(experiment, tmp_path, old, new, words):
    result = experiment(plan=PLAN.replace(old, new))
    assert (result.status, words in result.err) == (2, True), result.err
    assert not list(tmp_path.glob("results*"))


def test_negex_on_given_spans():
    note = annotate(
        "Denies [[chest|anatomy] pain] but has [cough|problem].\nNo [rash|problem]\n[Asthma|problem]\n"
        "[Embolism|problem] was ruled out."
    )
    note.entities.append(clinspan.Entity(8, 18, "chest pain", "problem"))
    found = NegEx("polarity", "no", "yes")(note)
    assert [e.text for e in found.entities if e.attributes == {"polarity": "yes"}] == ["cough", "Asthma"]
    assert len([e for e in found.entities if e.attributes == {"polarity": "no"}]) == 4


def write_i2b2(folder):
    """Invented notes in the layout of the two releases."""
    text = "She denies chest pain .\nShe may have asthma .\nShe has a cough .\n"
    concepts = [
        ('c="chest pain" 1:2 1:3||t="problem"', "absent"),
        ('c="asthma" 2:3 2:3||t="problem"', "possible"),
        ('c="a cough" 3:2 3:3||t="problem"', "present"),
    ]
    con, ast = "".join(f"{row}\n" for row, _ in concepts), "".join(f'{row}||a="{a}"\n' for row, a in concepts)
    events = "".join(
        f'<EVENT id="E{text.index(words)}" start="{text.index(words) + 1}" end="{text.index(words) + 1 + len(words)}" '
        f'text="{words}" modality="{modality}" polarity="{polarity}" type="PROBLEM" />\n'
        for words, modality, polarity in (
            ("chest pain", "FACTUAL", "NEG"),
            ("asthma", "POSSIBLE", "POS"),
            ("a cough", "FACTUAL", "POS"),
        )
    )
    root = "ClinicalNarrativeTemporalAnnotation"
    body = f"<TEXT><![CDATA[\n{text}]]></TEXT>\n<TAGS>\n{events}</TAGS>"
    xml = f'<?xml version="1.0" encoding="UTF-8" ?>\n<{root}>\n{body}\n</{root}>'
    files = {
        "test_data/3.txt": text,
        "reference_standard_for_test_data/concepts/3.con": con,
        "reference_standard_for_test_data/ast/3.ast": ast,
        "2012-07-15.original-annotation.release/1.xml": xml,
        "2012-08-23.test-data.groundtruth/ground_truth/merged_xml/2.xml": xml,
        "glove.6B.100d.txt": "pain 0.1 0.2 0.3\ncough 0.3 0.2 0.1\n",
    }
    for site in ("beth", "partners"):
        for name, content in (("txt/{}.txt", text), ("concept/{}.con", con), ("ast/{}.ast", ast)):
            files[f"concept_assertion_relation_training_data/{site}/{name.format(site)}"] = content
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def test_the_one_command_for_i2b2(cli, tmp_path, tiny_transformer):
    write_i2b2(tmp_path / "i2b2")
    small = [f"--set={own}" for own in ("epochs=1", "encoder.hidden=4", f"transformer={tiny_transformer}")]
    # Each corpus and each kind of system, though not each pair of them.
    runs = "*/n-crf", "*/negex", "2010/conditional-softmax", "2012-modality-negation/*-tf", "2012/weight-50"
    small += [f"--only={pattern}" for pattern in runs]
    result = cli("experiment", PLANS / "i2b2.toml", "--data", tmp_path / "i2b2", "-o", tmp_path / "out", *small)
    assert result.status == 0, result.err
    tables = (tmp_path / "out/tables.md").read_text()
    assert "n-CRF (not run)" not in tables
    assert "NegEx (not run)" not in tables
    assert all(f"## Table {number}." in tables for number in range(3, 10))
    assert "polarity, macro F1" in (tmp_path / "out/loss-weights-2012.svg").read_text()
    for corpus, documents, values in (
        ("2010", 2, {"polarity=absent", "polarity=possible", "polarity=present"}),
        ("2010-negation", 2, {"polarity=absent", "polarity=present"}),
        ("2012", 1, {"polarity=NEG", "polarity=POS"}),
        ("2012-modality", 1, {"polarity=NEG", "polarity=POS", "modality=FACTUAL", "modality=POSSIBLE"}),
    ):
        stored = json.loads((tmp_path / f"out/{corpus}/n-crf.0.json").read_text())
        assert (stored["data"]["train"]["documents"], set(stored["given_spans"])) == (documents, values)
        assert stored["scores"]["entities"]["gold"] == 3


def test_the_published_tables_follow_from_the_stored_results(cli, tmp_path):
    plan, stored = load_plan(PLANS / "reduced.toml"), Results(PLANS / "results")
    for run in plan.runs():
        if result := stored.read(run):
            Results(tmp_path).write(run, result)
    assert cli("experiment", PLANS / "reduced.toml", "-o", tmp_path).status == 0
    assert (tmp_path / "tables.md").read_text() == (PLANS / "results/tables.md").read_text()
