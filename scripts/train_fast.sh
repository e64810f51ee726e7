#!/usr/bin/env bash
# Distils the fast model from the default one, in stages. Run it again to resume.
# usage: scripts/train_fast.sh DATA WORK [LAST_STAGE]
# Each stage's model is WORK/fast-N, and the last is shipped. WORK also gets the eye clinic's text.
set -euo pipefail
data=$(realpath "${1:?the folder of corpora}")
work=${2:?a folder for the stages}
last=${3:-99}
root=$(realpath "$(dirname "$0")/..")
export OMP_NUM_THREADS=1

python "$root/scripts/prepare_data.py" "$data" "$work"
cd "$work"

# The labelled notes are read as text too: their spans only show augmentation where to swap in other terms.
text=()
for path in notes.jsonl eye-clinic-[12].jsonl "$root"/corpus/*/ clinical-text.jsonl; do
  text+=(--text "clinical=$path")
done
abstracts=$data/ncbi-disease/pubtator

# Each stage draws its own unlabelled text.
stage() {
  local number=$1
  shift
  if [[ -d fast-$number ]] || ((number > last)); then return; fi
  ((number == 1)) || set -- --model "fast-$((number - 1))" --set "training.seed=$number" "$@"
  python "$root/scripts/prepare_text.py" "$data" . --seed $((number - 1))
  clinspan train "$root/recipes/fast.toml" --teacher default -o "fast-$number" "${text[@]}" \
    --text "case-report=$data/maccrobat/train" --text case-report=case-report-text.jsonl \
    --text "disease=$abstracts/NCBItrainset_corpus.txt" --text disease=disease-text.jsonl \
    --dev "clinical=$data/facts/dev.jsonl" --dev "clinical=$data/facts/ehr-dev.jsonl" \
    --dev "case-report=$data/maccrobat/dev" --dev "disease=$abstracts/NCBIdevelopset_corpus.txt" \
    --set augment.term_file=terms.tsv --set 'augment.terms={problem=0.1, medication=0.2, test=0.05, procedure=0.06}' \
    "$@"
}

stage 1 --set epochs=2
for number in 2 3 4; do stage $number --set epochs=1 --set export=float --set training.decay=0; done
stage 5 --set epochs=2 --set training.decay=0.95
