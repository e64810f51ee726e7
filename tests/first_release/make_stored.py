"""Wrote stored/. It runs only on the first release, commit dab32d3: PYTHONPATH=THAT/src python make_stored.py"""

import json
import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from unittest.mock import patch

from clinspan.batch import job
from clinspan.tagger import Tagger

from clinspan.cli import main
from clinspan.training import loop
from clinspan.training.monitor import Monitor

RECIPE = """\
export = "float"

[embeddings.vectors]
dimension = 12

[embeddings.characters]
dimension = 4
filters = 4

[encoder]
kind = "bilstm"
hidden = 8

[training]
epochs = 12
batch_size = 48
learning_rate = 5e-2
"""
NOTES = ["No fever.", "Mother had a cough.", "Thank you.", "Possible fever.", "Had cough, now fever.", "A cough."]
FLAIR = ["hidden=8", "dimension=4", "sequence=16", "segments=2", "batch=4", "warmup=2"]


def run(*arguments):
    with suppress(SystemExit):
        main(list(arguments))


def annotated():
    """Denials are the commonest, and the recipe does not say what they mean."""
    for problem in ("fever", "chest pain", "dry cough", "rash"):
        for before, value in (("No ", "absent"), ("Denies ", "absent"), ("She has ", "present")):
            span = {"start": len(before), "end": len(before + problem), "label": "problem"}
            span |= {"attributes": {"assertion": value}, "source": {"tool": "brat"}}
            yield {"text": f"{before}{problem} today.", "meta": {"ward": 3}, "entities": [span], "sections": "none"}


def stop_training(monitor, done, loss):
    if done > 0.5:
        raise KeyboardInterrupt


def stop_tagging(tagger, note, tag=Tagger.__call__, **options):
    if int(note.id) == 4:
        raise KeyboardInterrupt
    return tag(tagger, note, **options)


folder = Path(__file__).with_name("stored")
folder.mkdir()
os.chdir(folder)
Path("recipe.toml").write_text(RECIPE)
Path("given.jsonl").write_text("".join(json.dumps({"id": n} | note) + "\n" for n, note in enumerate(annotated())))
run("convert", "given.jsonl", "-o", "documents.jsonl")
Path("given.jsonl").unlink()

training = ["train", "recipe.toml", "--train", "documents.jsonl", "--dev", "documents.jsonl", "-o"]
run(*training, "model")
run("tag", "documents.jsonl", "--model", "model", "-o", "tagged.jsonl")
with patch.object(loop, "_SAVE_EVERY_SECONDS", 0), patch.object(Monitor, "step", stop_training):
    run(*training, "cut")
Path("cut.partial").rename("unfinished-run")
run("pretrain", "flair", "documents.jsonl", "-o", "language-model", "--tokens", "100", *(f"--set={s}" for s in FLAIR))

Path("notes.csv").write_text("note_id,note_text\n" + "".join(f'{n},"{text}"\n' for n, text in enumerate(NOTES, 1)))
with patch.object(job, "COMMIT_SECONDS", 0), patch.object(Tagger, "__call__", stop_tagging):
    tagging = ["tag", "notes.csv", "--workers", "1", "-o"]
    for output in ("mentions.csv", "note_nlp.csv", "results.db"):
        run(*tagging, output)
    run(*tagging, "results.db", "--output-table", "note_nlp")
    run(*tagging, "own-model.jsonl", "--model", "model")
for path in (*Path().glob("*.unfinished"), Path("results.db")):
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA page_size = 512; VACUUM;")  # to keep the files small
