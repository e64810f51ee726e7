#!/usr/bin/env bash
# Make the word vectors and run full.toml into results/. After an interruption the same command resumes.
# Usage: experiments/near/run.sh DATA WORK [OPTIONS OF clinspan experiment]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
data=$(realpath "${1:?name the folder of corpora}")
mkdir -p "${2:?name a working folder}"
cd "$2"

[[ -e text.json ]] || python "$here/../prepare.py" "$data" .
python -m clinspan experiment "$here/full.toml" --data "$data" -o "$here/results" "${@:3}"
