import json
from dataclasses import replace
from itertools import permutations

import pytest
from helpers import annotate, relate, write_jsonl

import clinspan
from clinspan import Document

DRUGS = ("aspirin", "metformin")


def notes():
    for first, second in permutations(DRUGS):
        for one, two in permutations(("5 mg", "20 mg")):
            a, b, x, y = f"[{first}|medication]", f"[{second}|medication]", f"[{one}|dosage]", f"[{two}|dosage]"
            for marked in (f"Takes {a} {x} and {b} {y}.", f"Takes {x} {a} and {y} {b}.", f"{a} and {b}: {x} and {y}."):
                yield relate(annotate(marked), ("dosage", first, one), ("dosage", second, two))


def ties(document):
    return {(relation.label, relation.head, relation.child) for relation in document.relations}


@pytest.fixture(scope="module")
def train(tmp_path_factory, tiny_transformer):
    folder = tmp_path_factory.mktemp("relations")
    (folder / "recipe.toml").write_text(
        f"[embeddings.transformer]\nname = '{tiny_transformer}'\n[relations]\n[tokens]\nrules = 2\n"
        "[training]\nepochs = 15\nbatch_size = 64\nlearning_rate = 1e-2\ntransformer_learning_rate = 5e-3\n"
    )

    def run(cli, name, documents, *flags):
        if not (folder / name).exists():
            data = write_jsonl(folder / f"{name}.jsonl", documents)
            result = cli("train", folder / "recipe.toml", "--train", data, "--dev", data, "-o", folder / name, *flags)
            assert result.status == 0, result.err
        return folder / name

    return run


def test_relations_are_learned_saved_and_scored(cli, train):
    model = train(cli, "model", notes())
    tagger = clinspan.load(model)
    for note in notes():
        assert ties(tagger(note.text)) == ties(tagger(note, keep_spans=True)) == ties(note)
    assert all(0.5 < relation.score <= 1 for relation in tagger(note.text).relations)
    assert tagger("").relations == tagger("Takes aspirin.").relations == []
    report = json.loads(cli("evaluate", model.with_suffix(".jsonl"), "--model", model, "--json").out)
    assert (report["relations"]["f1"], report["relation_labels"]["dosage"]["gold"]) == (100, 24)


def test_every_window_of_a_long_note_gives_its_relations(cli, train):
    note = next(notes())
    size, copies = len(note.text) + 1, 80
    spans = [replace(e, start=e.start + size * n, end=e.end + size * n) for n in range(copies) for e in note.entities]
    found = clinspan.load(train(cli, "model", notes()))(
        Document(f"{note.text}\n" * copies, entities=spans), keep_spans=True
    )
    wanted = {(r.head[0] + size * n, r.child[0] + size * n) for n in range(copies) for r in note.relations}
    assert wanted <= {(relation.head[0], relation.child[0]) for relation in found.relations}


def test_what_a_note_does_not_annotate_is_not_learned_as_absent(cli, train):
    silent = [replace(note, relations=None) for note in notes()]
    doseless = [
        replace(note, entities=[e for e in note.entities if e.label != "dosage"], meta={"unannotated": ["dosage"]})
        for note in silent
    ]
    tagger = clinspan.load(
        train(cli, "masked", [*notes(), *silent, *silent, *doseless, *doseless], "--set", "epochs=6")
    )
    assert all(ties(tagger(note.text)) == ties(note) for note in notes())


def test_a_recipe_starts_from_a_models_weights_under_further_labels(cli, train):
    wider = [*notes(), relate(annotate("Has [fever|allergen]."))]
    still = (
        "--set",
        "epochs=1",
        "--set",
        "training.learning_rate=1e-9",
        "--set",
        "training.transformer_learning_rate=1e-9",
    )
    tagger = clinspan.load(train(cli, "wider", wider, "--model", train(cli, "model", notes()), *still))
    assert tagger.scheme.labels == ("allergen", "dosage", "medication")
    for note in notes():
        assert [(e.text, e.label) for e in tagger(note.text).entities] == [(e.text, e.label) for e in note.entities]
