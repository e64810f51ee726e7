#!/usr/bin/env bash
# Installs the package without extras into a new environment, and tags with it outside the checkout.
# With the argument `lowest`, it adds the extras serve and sql, and takes each dependency at its lowest allowed version.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset PYTHONPATH

"${PYTHON:-python3}" -m venv venv
versions=${1:-newest}
touch lowest.txt
[[ $versions != lowest ]] || venv/bin/python - "$checkout/pyproject.toml" >lowest.txt <<'PYTHON'
import sys
import tomllib

with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["serve"] + extras["sql"]:
    assert ">=" in requirement, f"{requirement} has no lowest version"
    print(requirement.replace(">=", "=="))
PYTHON
venv/bin/pip install --quiet --no-compile "$checkout" --requirement lowest.txt
cp "$checkout/examples/notes.csv" .
for output in mentions.csv mentions.xlsx mentions.parquet report.html; do
  venv/bin/clinspan tag notes.csv -o "$output"
done
venv/bin/clinspan cohort notes.csv --define type-2-diabetes -o cohort.html
venv/bin/clinspan tag notes.csv --model fast -o fast.csv
venv/bin/clinspan tag --help >/dev/null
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
[[ $versions == lowest ]] || exit 0

venv/bin/clinspan tag notes.csv -o mentions.db
for output in mentions.parquet tagged.jsonl; do
  venv/bin/clinspan tag mentions.db --query "SELECT rowid AS id, snippet AS text FROM mentions" -o "$output"
done
venv/bin/clinspan evaluate tagged.jsonl --predictions tagged.jsonl >/dev/null
venv/bin/clinspan codes "heart attack" | grep -F I21 >/dev/null
venv/bin/python - <<'PYTHON'
import json
import re
import subprocess
from urllib.request import ProxyHandler, Request, build_opener

with subprocess.Popen(["venv/bin/clinspan", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True) as service:
    try:
        address = re.search(r"http://\S+", service.stderr.readline())[0]
        body = json.dumps({"documents": [{"text": "No chest pain."}]}).encode()
        request = Request(f"{address}v1/tag", body, {"Content-Type": "application/json"})
        client = build_opener(ProxyHandler({}))
        schema = json.load(client.open(f"{address}openapi.json", timeout=60))["components"]["schemas"]
        assert schema["TagRequest"]["properties"]["documents"]["items"]["required"] == ["text"]
        answer = json.load(client.open(request, timeout=60))
        assert answer["documents"][0]["entities"][0]["text"] == "chest pain"
    finally:
        service.terminate()
PYTHON
