"""The pretraining loop. Every process runs it in step with the others, and the first one writes."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.utils import recursively_apply, send_to_device
from torch import Tensor
from torch.optim import Optimizer

from clinspan.core.errors import InputError
from clinspan.training.checkpoint import Checkpoint
from clinspan.training.pretraining.corpus import SpooledText
from clinspan.training.pretraining.objective import Objective, Passages
from clinspan.training.pretraining.progress import PretrainingProgress
from clinspan.training.pretraining.settings import PretrainingSettings
from clinspan.training.schedule import share_of_peak

CHECKPOINT = "checkpoint.safetensors"

_FIRST_CHECK_STEPS = 20
_MIN_CHECK_STEPS = 50
_HELD_OUT_PASSAGES = 64
_SAVE_EVERY_SECONDS = 15
_SAVING_SHARE = 0.02


@dataclass(frozen=True)
class Limits:
    minutes: float | None = None
    """Of training in this call."""
    tokens: int | None = None
    """Read by the model in all calls together."""


class Loop:
    def __init__(
        self,
        objective: Objective,
        corpus: SpooledText,
        settings: PretrainingSettings,
        accelerator: Accelerator,
        folder: Path,
        run: dict[str, Any],
        say: Callable[[str], None],
    ) -> None:
        self._objective, self._settings, self._accelerator = objective, settings, accelerator
        self._folder, self._say = folder, say
        self._train, self._held_out = Passages(corpus.train, objective), Passages(corpus.held_out, objective)
        optimizer = _optimizer(objective.to(accelerator.device), settings)
        self._checkpoint = Checkpoint(folder / CHECKPOINT, run, objective, optimizer)
        self.progress = PretrainingProgress(**self._checkpoint.load())
        self._model, self._optimizer = accelerator.prepare(objective, optimizer)
        self._step_tokens = settings.batch * self._train.mean_tokens / settings.segments
        one_pass = self._train.count * settings.segments // settings.batch
        self._check_every = min(settings.check_every, max(one_pass, _MIN_CHECK_STEPS))
        self._save_at = 0.0

    def run(self, limits: Limits) -> str:
        """Train until a limit or until nothing more is gained, and tell which it was."""
        progress = self.progress
        if progress.checks:
            self._say(f"resuming after {progress.steps:,} steps")
        else:
            self._save()  # this marks the folder as a run's before any model is in it
            self._check()
        started, earlier = time.monotonic(), progress.seconds

        def done() -> float:
            progress.seconds = earlier + time.monotonic() - started
            by_time = (progress.seconds - earlier) / 60 / (limits.minutes or math.inf)
            return max(self._mean(by_time), progress.steps * self._step_tokens / (limits.tokens or math.inf))

        while done() < 1 and not progress.converged:
            self._read_passages(done)
            last = progress.checks[-1]["steps"]
            if progress.steps - last >= min(max(last, _FIRST_CHECK_STEPS), self._check_every):
                self._check()
            elif self._mean(time.monotonic() > self._save_at):
                self._save()
        if progress.steps > progress.checks[-1]["steps"]:
            self._check()
        return "held-out perplexity no longer falls" if progress.converged else "the limit was reached"

    def _read_passages(self, done: Callable[[], float]) -> None:
        """One batch of passages, from a zero state."""
        progress, settings, accelerator = self.progress, self._settings, self._accelerator
        indices = self._own(range(progress.passages, progress.passages + settings.batch))
        # Seeded by their place, they draw the same dropout and masks whether or not the run was interrupted.
        torch.manual_seed(Random(f"{settings.seed} {indices[0]}").getrandbits(63))
        progress.passages += settings.batch
        self._model.train()
        state = None
        for step in self._objective.steps([self._train[index] for index in indices]):
            if (share := done()) >= 1 and state is not None:
                return
            left = max(1 - share, 1e-3)
            for group in self._optimizer.param_groups:
                rate = share_of_peak(
                    elapsed=progress.steps + 1, warmup=group["warmup"] + 1, left=left, decay=settings.decay
                )
                group["lr"] = group["peak"] * rate / settings.anneal**progress.annealings
            losses, state = self._model(send_to_device(step, accelerator.device), state)
            loss = losses.mean(1).sum()  # the directions' losses add
            if not math.isfinite(self._mean(loss.item())):
                raise InputError(f"the loss is not finite at step {progress.steps + 1}: lower learning_rate with --set")
            accelerator.backward(loss)
            accelerator.unscale_gradients()
            for group in self._optimizer.param_groups:
                torch.nn.utils.clip_grad_norm_(group["params"], settings.clip)
            self._optimizer.step()
            self._optimizer.zero_grad()
            state = recursively_apply(Tensor.detach, state)
            progress.steps += 1

    def _check(self) -> None:
        """Measure, keep the model if it is the best so far, and anneal if it has stopped gaining."""
        progress, perplexity = self.progress, self._perplexity()
        if perplexity < progress.lowest_perplexity and self._accelerator.is_main_process:
            self._objective.save(self._folder)
        tokens = round(progress.steps * self._step_tokens)
        self._say(
            f"step {progress.steps:,}, {tokens:,} tokens, {progress.seconds / 60:.1f} min: "
            f"held-out perplexity {perplexity:,.2f} per {self._objective.unit}"
        )
        if progress.record(perplexity, tokens, self._settings, self._check_every):
            self._say(f"no gain: the learning rate is divided by {self._settings.anneal:g}")
        self._save()

    @torch.no_grad()
    def _perplexity(self) -> float:
        indices = self._own(range(min(self._held_out.count, max(_HELD_OUT_PASSAGES, self._settings.batch))))
        batch = math.ceil(self._settings.batch / self._accelerator.num_processes)
        torch.manual_seed(0)  # the same words are masked every time
        self._objective.eval()
        total, predictions = 0.0, 0
        for start in range(0, len(indices), batch):
            state = None
            for step in self._objective.steps([self._held_out[index] for index in indices[start : start + batch]]):
                losses, state = self._objective(send_to_device(step, self._accelerator.device), state)
                total, predictions = total + losses.sum().item(), predictions + losses.numel()
        return math.exp(min(50.0, self._mean(total) / self._mean(predictions)))

    def _save(self) -> None:
        started = time.monotonic()
        if self._accelerator.is_main_process:
            self._checkpoint.save(asdict(self.progress))
            self._save_at = started + max(_SAVE_EVERY_SECONDS, (time.monotonic() - started) / _SAVING_SHARE)
        else:
            self._save_at = math.inf

    def _own(self, indices: range) -> range:
        return indices[self._accelerator.process_index :: self._accelerator.num_processes]

    def _mean(self, value: float) -> float:
        """Over the processes, whose clocks differ but which must all take the same decisions."""
        return self._accelerator.reduce(torch.tensor(float(value), device=self._accelerator.device), "mean").item()


def _optimizer(objective: Objective, settings: PretrainingSettings) -> Optimizer:
    groups = [{"peak": settings.learning_rate, "warmup": settings.warmup} | group for group in objective.groups()]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups)
    return torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
