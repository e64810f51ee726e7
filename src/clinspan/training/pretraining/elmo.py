"""C-ELMo: predicting the next word and the one before, through one adaptive softmax."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from clinspan.model.features.elmo import ElmoOptions, WordBytes
from clinspan.nn.lm.elmo import ElmoLM, State
from clinspan.nn.lm.storage import save_lm
from clinspan.training.pretraining.corpus import SpooledText
from clinspan.training.pretraining.objective import Objective, Step
from clinspan.training.pretraining.settings import ElmoSettings

_RARE = 0
_CUTOFFS = (500, 4000, 30_000)


class NextWord(Objective):
    unit = "word"
    lm: ElmoLM

    def __init__(self, settings: ElmoSettings, options: ElmoOptions, vocabulary: Sequence[str]) -> None:
        super().__init__(settings)
        self.spell = WordBytes(options)
        self.rows = {word: row for row, word in enumerate(vocabulary, 1)}
        self.lm = ElmoLM(options, settings.dropout)
        cutoffs = [cutoff for cutoff in _CUTOFFS if cutoff <= len(vocabulary)] or [len(vocabulary)]
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(
            options.projection, 1 + len(vocabulary), cutoffs, div_value=1.5, head_bias=True
        )

    def passage(self, words: Iterator[str]) -> list[str]:
        return list(islice(words, self.length))

    def steps(self, passages: Sequence[list[str]]) -> Iterable[Step]:
        spellings = torch.from_numpy(np.array([self.spell(passage)["bytes"] for passage in passages]))
        words = torch.tensor([[self.rows.get(word, _RARE) for word in passage] for passage in passages])
        # Each direction starts with its own sentence mark, as it does under a tagger.
        inputs = torch.stack([spellings, spellings.flip(1)])[:, :, :-2]  # [2, batch, length, letters]
        targets = torch.stack([words, words.flip(1)])
        return zip(inputs.split(self.sequence, 2), targets.split(self.sequence, 2), strict=True)

    def forward(self, step: Step, states: list[State] | None) -> tuple[Tensor, list[State]]:
        outputs, last = self.lm(self.lm.words(step[0]), states)
        # The adaptive softmax fills one tensor from its clusters, and fails if autocast gives them two types.
        with torch.autocast(step[0].device.type, enabled=False):
            top = self.lm.dropout(outputs[-1]).flatten(0, 2).float()
            return -self.softmax(top, step[1].flatten()).output.view(2, -1), last

    def save(self, folder: Path) -> None:
        save_lm(folder, "elmo", self.lm.options, self.lm)


def create(settings: ElmoSettings, corpus: SpooledText) -> NextWord:
    # Words seen once stay out, which teaches the model how often an unknown word comes.
    common = corpus.words.most_common(settings.vocabulary)
    vocabulary = [word for rank, (word, times) in enumerate(common) if times > 1 or rank == 0]
    options = ElmoOptions(**settings.model_dump(include=set(ElmoOptions.model_fields)))
    return NextWord(settings, options, vocabulary)
