#!/usr/bin/env bash
# Trains the model that ships in the package, in stages. Run it again to resume.
# usage: scripts/train_default.sh DATA WORK [LAST_STAGE]
# Each stage's model is WORK/stage-N, and WORK/model is shipped. WORK also gets the eye clinic's text.
set -euo pipefail
data=$(realpath "${1:?the folder of corpora}")
work=${2:?a folder for the stages}
last=${3:-99}
root=$(realpath "$(dirname "$0")/..")
export OMP_NUM_THREADS=1

python "$root/scripts/prepare_data.py" "$data" "$work"
cd "$work"
# The start is the model of this commit, whose own script trained it from all-MiniLM-L6-v2.
[[ -d stage-0 ]] || git -C "$root" archive --prefix=stage-0/ dab32d3:src/clinspan/models/default | tar -x

dev=(
  --dev "clinical=$data/facts/dev.jsonl" --dev "clinical=$data/facts/ehr-dev.jsonl"
  --dev "case-report=$data/maccrobat/dev" --dev "disease=$data/ncbi-disease/pubtator/NCBIdevelopset_corpus.txt"
)

stage() {
  local number=$1
  shift
  [[ -d stage-$number ]] || ((number > last)) || clinspan train "$root/recipes/default.toml" \
    --model "stage-$((number - 1))" -o "stage-$number" --set "training.seed=$number" \
    --set augment.term_file=terms.tsv --set 'augment.terms={problem=0.06, medication=0.12, test=0.03, procedure=0.04}' \
    "$@" --train "case-report=$data/maccrobat/train" \
    --train "disease=$data/ncbi-disease/pubtator/NCBItrainset_corpus.txt" "${dev[@]}"
}

# Sets `exports` to the flags for the notes of the parts that match $1, each $2 times over, which is their weight.
weigh_exports() {
  exports=()
  shopt -s nullglob
  for path in "$root"/corpus/exports/*-$1.jsonl eye-clinic-$1.jsonl; do
    for _ in $(seq "$2"); do exports+=(--train "clinical=$path"); done
  done
}

weigh_exports '[12]' 2
stage 1 --train clinical=notes.jsonl --train "clinical=$root/corpus/prose" "${exports[@]}" \
  --set epochs=1 --set training.warmup=0.04 --set training.decay=0.45 \
  --set schemes.clinical.share=0.9 --set schemes.case-report.share=1 --set schemes.disease.share=0.7

weigh_exports '[34]' 1
stage 2 --train clinical=sample.jsonl "${exports[@]}" \
  --set epochs=1 --set training.warmup=0.08 --set training.decay=0.8 \
  --set training.transformer_learning_rate=1.6e-4 --set training.learning_rate=1.5e-3 \
  --set schemes.case-report.share=0.1 --set schemes.disease.share=0.12

# The second stage knows more kinds of case, and the first scores better on dev. Their mean does both.
((last < 2)) || python "$root/scripts/average_models.py" stage-1 stage-2 model "${dev[@]}"
