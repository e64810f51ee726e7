#!/usr/bin/env bash
# Trains the model that ships in the package. Run it again to resume.
# usage: scripts/train_default.sh DATA OUTPUT [--set KEY=VALUE]...
set -euo pipefail
data=${1:?the folder of corpora}
output=${2:?the model folder to write}
root=$(dirname "$0")/..
ncbi=$data/ncbi-disease/pubtator

clinspan train "$root/recipes/default.toml" -o "$output" \
  --train "clinical=$data/notes/train.jsonl" --train "clinical=$root/corpus" --dev "clinical=$data/notes/dev.jsonl" \
  --train "case-report=$data/maccrobat/train" --dev "case-report=$data/maccrobat/dev" \
  --train "disease=$ncbi/NCBItrainset_corpus.txt" --dev "disease=$ncbi/NCBIdevelopset_corpus.txt" \
  "${@:3}"
