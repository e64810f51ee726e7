#!/usr/bin/env bash
# Distils the fast model from the default one into WORK/NAME. Run it again to resume.
# usage: scripts/train_fast.sh DATA WORK NAME [OPTIONS OF clinspan train]
# WORK also gets the eye clinic's text.
set -euo pipefail
data=$(realpath "${1:?the folder of corpora}")
work=${2:?a working folder}
name=${3:?a name for the model}
root=$(realpath "$(dirname "$0")/..")
export OMP_NUM_THREADS=1

python "$root/scripts/prepare_data.py" "$data" "$work"
python "$root/scripts/prepare_text.py" "$data" "$work"
cd "$work"

# The labelled notes are read as text too: their spans only show augmentation where to swap in other terms.
text=()
for path in notes.jsonl eye-clinic-[12].jsonl "$root"/corpus/*/ clinical-text.jsonl; do
  text+=(--text "clinical=$path")
done
abstracts=$data/ncbi-disease/pubtator

clinspan train "$root/recipes/fast.toml" --teacher default -o "$name" "${text[@]}" \
  --text "case-report=$data/maccrobat/train" --text case-report=case-report-text.jsonl \
  --text "disease=$abstracts/NCBItrainset_corpus.txt" --text disease=disease-text.jsonl \
  --dev "clinical=$data/facts/dev.jsonl" --dev "clinical=$data/facts/ehr-dev.jsonl" \
  --dev "case-report=$data/maccrobat/dev" --dev "disease=$abstracts/NCBIdevelopset_corpus.txt" \
  --set augment.term_file=terms.tsv --set 'augment.terms={problem=0.1, medication=0.2, test=0.05, procedure=0.06}' \
  --set epochs=2 "${@:4}"
