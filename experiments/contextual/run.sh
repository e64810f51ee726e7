#!/usr/bin/env bash
# Prepare the text, pretrain three language models and run full.toml into results/.
# After an interruption the same command resumes.
# Usage: experiments/contextual/run.sh DATA WORK
set -euo pipefail
here=$(dirname "$(realpath "$0")")
data=$(realpath "${1:?name the folder of corpora}")
mkdir -p "${2:?name a working folder}" "$here/results/pretraining"
cd "$2"

# The limits are in tokens, so that a model is the same on a slow machine and a finished one is not trained on.
pretrain() {
  python -m clinspan pretrain "$1" "${@:3}" -o "$1-case-reports" --tokens "$2" --set dropout=0.1
  cp "$1-case-reports/report.json" "$here/results/pretraining/$1-case-reports.json"
}

experiment() {
  python -m clinspan experiment "$here/full.toml" --data "$data" -o "$here/results" "$@"
}

[[ -e text.json ]] || python "$here/../prepare.py" "$data" .
cp text.json "$here/results/pretraining"
experiment --only '*/vectors'
pretrain flair 8600000 case-reports.jsonl codiesp.jsonl --set patience=10
experiment --only '*/flair*'
pretrain elmo 14600000 case-reports.jsonl codiesp.jsonl --set patience=10
experiment --only '*/elmo*'
pretrain masked 1000000 case-reports.jsonl
experiment
