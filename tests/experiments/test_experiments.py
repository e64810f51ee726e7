import json
import shutil
from pathlib import Path

import pytest
from helpers import annotate, toy_notes, write_jsonl

import clinspan
from clinspan.experiments import runner
from clinspan.experiments.negex import NegEx
from clinspan.experiments.plan import load_plan
from clinspan.experiments.results import Results
from clinspan.model.bundle import Bundle
from clinspan.training.monitor import Monitor

PLANS = Path(__file__).parents[2] / "experiments"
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
    assert rest[2][2].endswith(")")  # a label's F1 has its interval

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
    tables = (tmp_path / "whole/tables.md").read_text()
    assert ("negex" in tables, "1 of the plan's 2 runs" in tables) == (False, True)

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
        ('baseline = "negex"', 'like = "small"\nalongside = ["tyo"]', "did you mean 'toy'?"),
        ('baseline = "negex"', 'baseline = "negex"\nalongside = ["toy"]', "'alongside' needs a 'recipe'"),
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
    small += [f"--only={pattern}" for pattern in (*runs, "2012/crf-smax-tf")]
    result = cli("experiment", PLANS / "near/i2b2.toml", "--data", tmp_path / "i2b2", "-o", tmp_path / "out", *small)
    assert result.status == 0, result.err
    tables = (tmp_path / "out/tables.md").read_text()
    assert (tables.count("| BiLSTM n-CRF |"), tables.count("| NegEx |")) == (14, 2)
    assert all(f"## Table {number}." in tables for number in range(3, 10))
    assert "polarity, macro F1" in (tmp_path / "out/loss-weights-2012.svg").read_text()
    assert [path.name for path in tmp_path.glob("out/*.svg")] == ["loss-weights-2012.svg"]
    assert tables.count(".svg") == 1
    for corpus, documents, values in (
        ("2010", 2, {"polarity=absent", "polarity=possible", "polarity=present"}),
        ("2010-negation", 2, {"polarity=absent", "polarity=present"}),
        ("2012", 1, {"polarity=NEG", "polarity=POS"}),
        ("2012-modality", 1, {"polarity=NEG", "polarity=POS", "modality=FACTUAL", "modality=POSSIBLE"}),
    ):
        stored = json.loads((tmp_path / f"out/{corpus}/n-crf.0.json").read_text())
        assert (stored["data"]["train"]["documents"], set(stored["given_spans"])) == (documents, values)
        assert stored["scores"]["entities"]["gold"] == 3


def write_other_corpora(folder):
    """Invented stand-ins for MACCROBAT and NCBI-disease."""
    (folder / "ncbi-disease/pubtator").mkdir(parents=True)
    for split, name, drug in (("train", "train", "iron"), ("dev", "develop", "zinc"), ("test", "test", "gold")):
        (folder / "maccrobat" / split).mkdir(parents=True)
        (folder / f"maccrobat/{split}/1.txt").write_text(f"A cough on {drug}.")
        (folder / f"maccrobat/{split}/1.ann").write_text("T1\tSign_symptom 2 7\tcough\n")
        abstract = f"1|t|Asthma and {drug}.\n1|a|A study.\n1\t0\t6\tAsthma\tSpecificDisease\tD001249\n"
        (folder / f"ncbi-disease/pubtator/NCBI{name}set_corpus.txt").write_text(abstract)


def test_the_one_command_for_the_published_embeddings(cli, tmp_path, tiny_transformer, write_flair, published_elmo):
    data = tmp_path / "data"
    write_i2b2(data)
    write_other_corpora(data)
    for way in ("forward", "backward"):
        shutil.copy(write_flair({"is_forward_lm": way == "forward"})[0].path, data / f"news-{way}-0.4.1.pt")
    for name, ending in (("2x2048_256_2048cnn_1x", ""), ("2x4096_512_2048cnn_2x", "_PubMed_only")):
        shutil.copy(tmp_path / "tiny_weights.hdf5", data / f"elmo_{name}highway_weights{ending}.hdf5")
        shutil.copy(tmp_path / "tiny_options.json", data / f"elmo_{name}highway_options.json")
    text = write_jsonl(tmp_path / "text.jsonl", toy_notes())
    for kind in ("flair", "elmo"):
        assert cli("pretrain", kind, text, "-o", data / f"c-{kind}", "--tokens=1", "--set=hidden=4").status == 0
    small = [f"--set={own}" for own in ("epochs=1", "encoder.hidden=4", f"transformer={tiny_transformer}")]
    small += [f"--only={pattern}" for pattern in ("i2b2/*", "maccrobat/glove-c-elmo", "ncbi/glove")]
    plan, output = PLANS / "contextual/i2b2.toml", tmp_path / "out"
    result = cli("experiment", plan, "--data", data, "-o", output, *small, "--keep-models")
    assert result.status == 0, result.err
    table = rows(output / "tables.md")
    assert [row[0] for row in table if row[1] == "i2b2 2010"] == [own.title for own in load_plan(plan).systems.values()]
    assert ["Sign_symptom", "1"] in [row[:2] for row in table]
    stored = json.loads((output / "i2b2/multi-task.0.json").read_text())
    assert (list(stored["alongside"]), stored["scores"]["entities"]["gold"]) == (["maccrobat", "ncbi"], 3)
    assert str(tmp_path) not in "".join(path.read_text() for path in output.glob("*/*.json"))
    schemes = Bundle.open(output / "i2b2/multi-task.0.model").manifest.schemes
    assert [scheme.labels for scheme in schemes] == [("problem",), ("Sign_symptom",), ("Disease",)]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ('train = "toy.jsonl"', "give each a 'scheme' of its own"),
        ('scheme = "other"', "'other' has no 'train' data"),
        ('scheme = "other"\ntrain = "toy.jsonl"', "'other' trains on 24 of the test documents"),
    ],
)
def test_a_corpus_that_cannot_be_learned_alongside_is_refused(experiment, other, words):
    plan = PLAN.replace("[systems.negex]", 'alongside = ["other"]\n[systems.negex]')
    result = experiment("--only=toy/small", plan=f'{plan}[corpora.other]\ntest = "toy.jsonl"\n{other}')
    assert (result.status, words in result.err) == (2, True), result.err


def test_a_plan_of_the_first_release_may_extend_another(tmp_path):
    (tmp_path / "full.toml").write_text(PLAN)
    (tmp_path / "less.toml").write_text('format = 1\nextends = "full.toml"\n[corpora.toy]\nmax_train = 5')
    corpus = load_plan(tmp_path / "less.toml").corpora["toy"]
    assert (corpus.max_train, corpus.max_dev) == (5, 3)


@pytest.mark.parametrize("paper", ["near", "contextual"])
def test_the_published_results_are_those_of_the_plan(cli, tmp_path, paper):
    path, stored = PLANS / paper / "full.toml", Results(PLANS / paper / "results")
    plan = load_plan(path)
    assert not any(corpus.max_train or corpus.max_dev for corpus in plan.corpora.values())
    assert set(stored.folder.glob("*/*.[0-9].json")) <= set(map(stored.path, plan.runs()))
    for run in plan.runs():
        if result := stored.read(run):
            Results(tmp_path).write(run, result)
    if any(tmp_path.iterdir()):
        assert cli("experiment", path, "-o", tmp_path).status == 0
    assert [own.read_text() for own in tmp_path.glob("*.md")] == [own.read_text() for own in stored.folder.glob("*.md")]
