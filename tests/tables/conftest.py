import csv
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from clinspan import Entity
from clinspan.jobs import job, workers
from clinspan.model.bundle import Bundle

_FINDING = re.compile(r"(No |Mother: |Possible |Had )?(fever|cough)")
_STATUS = {
    None: {},
    "No ": {"polarity": "negative"},
    "Mother: ": {"experiencer": "other"},
    "Possible ": {"modality": "possible"},
    "Had ": {"temporality": "historical"},
}
_DEFAULTS = {"polarity": "positive", "modality": "factual", "experiencer": "patient", "temporality": "current"}
_open_once = cache(Bundle.open)


class Keywords:
    """Stands in for the model where the job is what is tested: it is exact, instant, and can be interrupted."""

    def __init__(self):
        self.seen = []
        self.stop_at = None

    def __call__(self, note, keep_spans=False):
        if note.id == self.stop_at:
            self.stop_at = None
            raise KeyboardInterrupt
        self.seen.append(note.id)
        if "poison" in note.text:
            raise ValueError(note.text)
        entities = [
            Entity(*match.span(2), match[2], "problem", 0.5, _DEFAULTS | _STATUS[match[1]])
            for match in _FINDING.finditer(note.text)
        ]
        return replace(note, entities=entities)


@pytest.fixture
def keywords(monkeypatch, tmp_path):
    """Also moves to an empty folder, and has a job commit after every note."""
    tagger = Keywords()
    monkeypatch.setattr(workers, "load_tagger", lambda settings: tagger)
    monkeypatch.setattr(Bundle, "open", _open_once)
    monkeypatch.setattr(job, "COMMIT_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    return tagger


@pytest.fixture
def notes(keywords):
    """Six notes in notes.csv, with six mentions. The third has none, and the fifth has two."""
    texts = ["No fever.", "Mother: cough.", "Well.", "Possible fever.", "Had cough,\nnow fever.", "A cough."]
    with Path("notes.csv").open("w", newline="") as file:
        rows = [[number, f"00{number}", text] for number, text in enumerate(texts, 1)]
        csv.writer(file).writerows([["note_id", "patient", "note_text"], *rows])
    return Path("notes.csv")


@pytest.fixture
def other_model(tmp_path):
    """The default model under another fingerprint."""
    bundle = _open_once(None)
    folder = Path(shutil.copytree(bundle.folder, tmp_path / "other-model"))
    manifest = bundle.manifest.model_copy(update={"default_scheme": "disease"})
    return Bundle.seal(folder, manifest).folder


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server of our own. It has no port, only a socket in a temporary folder."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    # The server refuses to run as root, and a socket's path must be short.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        Path(folder, "password").write_text("hunter2")
        if user:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, check=True, **user)

        run(
            "initdb",
            "--no-sync",
            "-U",
            "clerk",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        try:
            yield f"postgresql://clerk:hunter2@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
