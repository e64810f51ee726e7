#!/usr/bin/env bash
# Trains the model that ships in the package, in stages. Run it again to resume.
# usage: scripts/train_default.sh DATA WORK [LAST_STAGE]
# Each stage's model is WORK/stage-N, and the last is shipped. WORK also gets the eye clinic's text.
set -euo pipefail
data=$(realpath "${1:?the folder of corpora}")
work=${2:?a folder for the stages}
last=${3:-99}
root=$(realpath "$(dirname "$0")/..")
export OMP_NUM_THREADS=1

python "$root/scripts/prepare_data.py" "$data" "$work"
cd "$work"
# The start is the model of this commit, whose own script gives it in turn, and so back to all-MiniLM-L6-v2.
[[ -d stage-0 ]] || git -C "$root" archive --prefix=stage-0/ 824a3b3:src/clinspan/models/default | tar -x

dev=(
  --dev "clinical=$data/facts/dev.jsonl" --dev "clinical=$data/facts/ehr-dev.jsonl"
  --dev "case-report=$data/maccrobat/dev" --dev "disease=$data/ncbi-disease/pubtator/NCBIdevelopset_corpus.txt"
)

stage() {
  local number=$1
  shift
  [[ -d stage-$number ]] || ((number > last)) || clinspan train "$root/recipes/default.toml" \
    --model "stage-$((number - 1))" -o "stage-$number" --set "training.seed=$number" \
    --set epochs=1 --set training.transformer_learning_rate=2e-4 \
    --set augment.term_file=terms.tsv --set 'augment.terms={problem=0.06, medication=0.12, test=0.03, procedure=0.04}' \
    "$@" --train "case-report=$data/maccrobat/train" \
    --train "disease=$data/ncbi-disease/pubtator/NCBItrainset_corpus.txt" "${dev[@]}"
}

notes=()
for path in notes.jsonl "$root"/corpus/prose/*.jsonl "$root"/corpus/exports/*-[1-4].jsonl eye-clinic-[12].jsonl; do
  notes+=(--train "clinical=$path")
done
# A file that is named twice has twice the weight.
again=()
for path in "$root"/corpus/exports/*-[34].jsonl; do again+=(--train "clinical=$path"); done
# BC5CDR is a further signal for the encoder. Stage 3 does not name it, and so drops its head.
unfinished=(
  --train "bc5cdr=$data/bc5cdr/CDR_TrainingSet.PubTator.txt" --set 'schemes.bc5cdr.relations=[]'
  --set export=float --set training.decay=0
)
early=(--set attributes.pooling=mean --set augment.stress=0)
later=("${notes[@]}" --set attributes.weight=1.5 --set training.warmup=0.02)
for name in answers headings lines negation past-and-kin stories tables; do
  later+=(--train "clinical=$root/corpus/fragments/$name.jsonl")
done
reach=(--train "clinical=$root/corpus/fragments/reach.jsonl")

stage 1 "${notes[@]}" "${again[@]}" "${unfinished[@]}" "${early[@]}" --set attributes.stretch=0 \
  --set training.warmup=0.04 --set schemes.clinical.share=0.53 --set schemes.disease.share=0.6
stage 2 "${later[@]}" "${unfinished[@]}" "${early[@]}" --set schemes.case-report.share=2 --set schemes.disease.share=1.5
stage 3 "${later[@]}" "${early[@]}" --set training.decay=0.95 \
  --set schemes.clinical.share=1.2 --set schemes.case-report.share=3 --set schemes.disease.share=2
stage 4 "${later[@]}" "${reach[@]}" "${reach[@]}" "${reach[@]}" "${reach[@]}" --set training.decay=0.95 \
  --set training.transformer_learning_rate=1.4e-4 --set training.learning_rate=1.4e-3 \
  --set schemes.case-report.share=2 --set schemes.disease.share=1.5
