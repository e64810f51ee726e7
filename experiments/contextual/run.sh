#!/usr/bin/env bash
# Prepare the text, pretrain five language models and run full.toml into results/.
# After an interruption the same command resumes.
# Usage: experiments/contextual/run.sh DATA WORK
set -euo pipefail
here=$(dirname "$(realpath "$0")")
data=$(realpath "${1:?name the folder of corpora}")
mkdir -p "${2:?name a working folder}" "$here/results/pretraining"
cd "$2"

# The limits are in tokens, so that a model is the same on a slow machine and a finished one is not trained on.
declare -A tokens=([flair]=1500000 [elmo]=3000000 [masked]=1000000)

pretrain() {
  python -m clinspan pretrain "$1" "$2.jsonl" -o "$1-$2" --tokens "${tokens[$1]}" --set dropout=0.1
  cp "$1-$2/report.json" "$here/results/pretraining/$1-$2.json"
}

experiment() {
  python -m clinspan experiment "$here/full.toml" --data "$data" -o "$here/results" "$@"
}

[[ -e text.json ]] || python "$here/../prepare.py" "$data" .
cp text.json "$here/results/pretraining"
pretrain masked case-reports
experiment --only '*/transformer*'
experiment --only '*/vectors'
for kind in flair elmo; do
  pretrain "$kind" case-reports
  experiment --only "*/$kind" --only "*/$kind-untrained"
done
experiment --only '*/character-cnn' --only '*/multi-task'
for kind in flair elmo; do
  pretrain "$kind" pmc-trials
  experiment --only "*/$kind-trials"
done
experiment
