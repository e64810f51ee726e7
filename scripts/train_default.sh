#!/usr/bin/env bash
# Trains the model that ships in the package. Run it again to resume.
# usage: scripts/train_default.sh DATA OUTPUT
set -euo pipefail
data=${1:?the folder of corpora}
output=${2:?the model folder to write}
root=$(dirname "$0")/..
ncbi=$data/ncbi-disease/pubtator
corpora=(
  --train "clinical=$data/notes/train.jsonl" --train "clinical=$root/corpus" --dev "clinical=$data/notes/dev.jsonl"
  --train "case-report=$data/maccrobat/train" --dev "case-report=$data/maccrobat/dev"
  --train "disease=$ncbi/NCBItrainset_corpus.txt" --dev "disease=$ncbi/NCBIdevelopset_corpus.txt"
)

[[ -d $output.first ]] || clinspan train "$root/recipes/default.toml" "${corpora[@]}" -o "$output.first" --set export=torch

# A short, gentle pass over a sample, in which the notes that show where a cue's reach ends weigh more.
for _ in {1..8}; do corpora+=(--train "clinical=$root/corpus/contrasts.jsonl"); done
clinspan train --model "$output.first" "${corpora[@]}" -o "$output" --set export=int8 --set epochs=1 \
  --set training.batch_size=1024 --set training.transformer_learning_rate=5e-5 --set training.learning_rate=4e-4 \
  --set augment.join=0.4 --set augment.swap=0.08 \
  --set schemes.clinical.share=0.35 --set schemes.case-report.share=0.35 --set schemes.disease.share=0.2
