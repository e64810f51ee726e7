"""C-Flair: predicting the next character, and the one before."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from clinspan.model.features.flair import FlairOptions, Letters, spell
from clinspan.nn.lm.flair import FlairLM, State
from clinspan.nn.lm.storage import save_lm
from clinspan.text.tokens import BREAKS
from clinspan.training.pretraining.corpus import SpooledText
from clinspan.training.pretraining.objective import Objective, Step
from clinspan.training.pretraining.settings import FlairSettings


class NextCharacter(Objective):
    unit = "character"
    lm: FlairLM

    def __init__(self, settings: FlairSettings, options: FlairOptions) -> None:
        super().__init__(settings)
        self.letters = Letters(options)
        self.lm = FlairLM(options, settings.dropout)
        self.decoders = nn.ModuleList(nn.Linear(self.lm.width, options.characters) for _ in options.directions)

    def passage(self, words: Iterator[str]) -> list[str]:
        taken, characters = [], 0
        while characters <= self.length:
            taken.append(word := next(words))
            characters += len(word) + (-1 if word in BREAKS else 1)
        return taken

    def steps(self, passages: Sequence[list[str]]) -> Iterable[Step]:
        texts = [spell(passage)[0] for passage in passages]
        start = self.lm.options.start
        rows = [[self.letters.rows(start + text[::way][: self.length]) for text in texts] for way in (1, -1)]
        characters = torch.from_numpy(np.array(rows))  # [2, batch, 1 + length]
        inputs, targets = characters[..., :-1], characters[..., 1:]
        return zip(inputs.split(self.sequence, 2), targets.split(self.sequence, 2), strict=True)

    def forward(self, step: Step, states: list[State] | None) -> tuple[Tensor, list[State]]:
        losses, last = [], []
        for way, (reader, decoder) in enumerate(zip(self.lm.readers, self.decoders, strict=True)):
            outputs, state = reader(step[0][way], states[way] if states else None)
            logits = decoder(outputs).flatten(0, 1)
            losses.append(nn.functional.cross_entropy(logits, step[1][way].flatten(), reduction="none"))
            last.append(state)
        return torch.stack(losses), last

    def groups(self) -> list[dict[str, Any]]:
        pairs = zip(self.lm.readers, self.decoders, strict=True)
        return [{"params": [*reader.parameters(), *decoder.parameters()]} for reader, decoder in pairs]

    def save(self, folder: Path) -> None:
        save_lm(folder, "flair", self.lm.options, self.lm)


def create(settings: FlairSettings, corpus: SpooledText) -> NextCharacter:
    common = (letter for letter, _ in corpus.characters.most_common(settings.characters))
    options = FlairOptions(
        alphabet={letter: row for row, letter in enumerate(common, 1)},
        **settings.model_dump(include={"dimension", "hidden", "layers"}),
    )
    return NextCharacter(settings, options)
