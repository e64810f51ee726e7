"""The training loop."""

import time
from collections.abc import Callable, Sequence
from random import Random

import torch
from torch.optim import Optimizer

from clinspan.core.errors import RecipeError
from clinspan.model.recipe import Recipe
from clinspan.nn.network import Network
from clinspan.training.checkpoint import Checkpoints, Progress
from clinspan.training.monitor import Monitor
from clinspan.training.schedule import share_of_peak
from clinspan.training.tasks import Task

_SAVE_EVERY_SECONDS = 120


def fit(
    network: Network,
    tasks: Sequence[Task],
    recipe: Recipe,
    score_dev: Callable[[], dict[str, float]],
    checkpoints: Checkpoints,
    monitor: Monitor,
) -> Progress:
    """Train from the last checkpoint, and leave the network with the weights whose mean dev score was best."""
    config = recipe.training
    optimizer = _optimizer(network, recipe)
    peaks = [group["lr"] for group in optimizer.param_groups]
    progress = checkpoints.resume(optimizer)
    if progress.epoch or progress.step:
        monitor.say(f"resuming after {progress.epoch} epochs and {progress.step} steps")
    saved = time.monotonic()

    def save() -> None:
        nonlocal saved
        progress.seconds += time.monotonic() - saved
        checkpoints.save(optimizer, progress)
        saved = time.monotonic()

    while progress.epoch < config.epochs and progress.epoch - progress.best_epoch < (config.patience or config.epochs):
        random = Random(f"{config.seed} {progress.epoch}")
        steps = [step for task in tasks for step in task.steps(random)]
        random.shuffle(steps)
        network.train()
        for step in steps[progress.step :]:
            done = (progress.epoch + (progress.step + 0.5) / len(steps)) / config.epochs
            share = share_of_peak(elapsed=done, warmup=config.warmup, left=1 - done, decay=config.decay)
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * share
            # Seeded by its place, a step draws the same dropout whether or not the run was interrupted.
            torch.manual_seed(Random(f"{config.seed} {progress.epoch} {progress.step}").getrandbits(63))
            loss = step()
            if not loss.isfinite():
                raise RecipeError(f"the loss is not finite in epoch {progress.epoch + 1}: lower the learning rate")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), config.clip)
            optimizer.step()
            optimizer.zero_grad()
            progress.step += 1
            monitor.step(done, loss.item())
            if time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                save()
        scores = score_dev()
        progress.dev_scores.append(sum(scores.values()) / len(scores))
        progress.epoch, progress.step = progress.epoch + 1, 0
        if progress.best_epoch == progress.epoch:
            checkpoints.save_best()
        save()
        monitor.epoch(progress.epoch, config.epochs, scores, best=progress.best_epoch == progress.epoch)
    checkpoints.load_best()
    return progress


def _optimizer(network: Network, recipe: Recipe) -> Optimizer:
    config = recipe.training
    pretrained = tuple(
        f"embeddings.{name}.model." for name, own in recipe.embeddings.items() if own.kind == "transformer"
    )
    groups: dict[tuple[float, float], list[torch.Tensor]] = {}
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            rate = config.transformer_learning_rate if name.startswith(pretrained) else config.learning_rate
            groups.setdefault((rate, config.weight_decay if weight.ndim > 1 else 0.0), []).append(weight)
    settings = [{"params": weights, "lr": rate, "weight_decay": decay} for (rate, decay), weights in groups.items()]
    return torch.optim.AdamW(settings, fused=True) if config.optimizer == "adamw" else torch.optim.SGD(settings)
