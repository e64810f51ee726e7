#!/usr/bin/env bash
# Installs the package without extras into a new environment, and tags with it outside the checkout.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv venv
venv/bin/pip install --quiet --no-compile "$checkout"
cp "$checkout/examples/notes.csv" .
for output in mentions.csv mentions.xlsx mentions.parquet report.html; do
  venv/bin/clinspan tag notes.csv -o "$output"
done
venv/bin/python - <<'PYTHON'
from importlib.util import find_spec

import clinspan
from clinspan.model.recipe import load_recipe

assert "site-packages" in clinspan.__file__ and find_spec("torch") is None
note = clinspan.load()("No chest pain.")
assert [(entity.text, entity.attributes["polarity"]) for entity in note.entities] == [("chest pain", "negative")]
assert "<mark" in note._repr_html_()
load_recipe("default")
PYTHON
