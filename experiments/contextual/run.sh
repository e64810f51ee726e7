#!/usr/bin/env bash
# Prepare the text, pretrain four language models and run a plan. After an interruption the same command resumes.
# Usage: experiments/contextual/run.sh {reduced|full} DATA WORK
set -euo pipefail
here=$(dirname "$(realpath "$0")")
plan=$1
data=$(realpath "$2")
mkdir -p "$3"
cd "$3"

if [[ $plan == reduced ]]; then
  text=(--vector-words 2000000)
  flair=(--tokens 500000 --set hidden=128 --set dimension=32 --set learning_rate=0.01)
  elmo=(--tokens 500000 --set hidden=128 --set projection=64 --set letters=16 --set highways=0
    --set 'filters=[[2,16],[3,48],[4,64]]' --set batch=32 --set learning_rate=0.006)
else
  text=()
  flair=(--tokens 3000000)
  elmo=(--tokens 4000000 --set dropout=0.1)
fi

[[ -e text.json ]] || python "$here/prepare.py" "$data" . "${text[@]}"
for domain in case-reports pmc-trials; do
  clinspan pretrain flair "$domain.jsonl" -o "flair-$domain" "${flair[@]}"
  clinspan pretrain elmo "$domain.jsonl" -o "elmo-$domain" "${elmo[@]}"
done
clinspan experiment "$here/$plan.toml" --data "$data" -o results
mkdir -p results/pretraining
cp text.json results/pretraining
for model in {flair,elmo}-{case-reports,pmc-trials}; do
  cp "$model/report.json" "results/pretraining/$model.json"
done
