"""One pretraining run, from texts to a folder that a recipe can name."""

import json
from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs

from clinspan.core.atomic import check_writable, remove, replacing
from clinspan.core.errors import InputError
from clinspan.io.base import ignore
from clinspan.training.pretraining.corpus import spooled
from clinspan.training.pretraining.loop import CHECKPOINT, Limits, Loop
from clinspan.training.pretraining.settings import PretrainingSettings

REPORT = "report.json"
_DRAFTS = ".*.draft"


def pretrain(
    kind: str,
    texts: Iterable[str],
    output: Path,
    settings: PretrainingSettings,
    limits: Limits,
    say: Callable[[str], None],
) -> None:
    """Train a language model, or go on with the run that `output` holds."""
    _check_output(output)
    # A batch may hold no word of the adaptive softmax's rarer clusters.
    sparse = DistributedDataParallelKwargs(find_unused_parameters=True)
    accelerator = Accelerator(cpu=not torch.cuda.is_available(), kwargs_handlers=[sparse])
    if settings.batch % accelerator.num_processes:
        raise InputError(f"a batch of {settings.batch} cannot be shared by {accelerator.num_processes} processes")
    say = say if accelerator.is_main_process else ignore
    with spooled(texts, next(folder for folder in output.resolve().parents if folder.is_dir())) as corpus:
        texts_read = accelerator.gather(torch.tensor([int(corpus.digest[:15], 16)], device=accelerator.device))
        if len(texts_read.unique()) > 1:
            raise InputError("the processes read different text: give each the same files, and not standard input")
        torch.manual_seed(settings.seed)
        objective = import_module(f"{__package__}.{kind}").create(settings, corpus)
        report: dict[str, Any] = {
            "kind": kind,
            "settings": settings.model_dump(mode="json"),
            "parameters": sum(weight.numel() for weight in objective.lm.parameters()),
            "parameters_with_softmax": sum(weight.numel() for weight in objective.parameters()),
            "corpus_tokens": corpus.train.tokens,
            "held_out_tokens": corpus.held_out.tokens,
            "processes": accelerator.num_processes,
        }
        say(
            f"{kind}: {report['parameters']:,} parameters, {corpus.train.tokens:,} tokens to learn from and "
            f"{corpus.held_out.tokens:,} held out, on {accelerator.num_processes} x {accelerator.device.type}"
        )
        run = {"kind": kind, "text": corpus.digest} | report["settings"]
        loop = Loop(objective, corpus, settings, accelerator, output, run, say)
        if accelerator.is_main_process:
            for draft in output.glob(_DRAFTS):  # what a kill left
                remove(draft)
        reason = loop.run(limits)
    progress = loop.progress
    report |= {"steps": progress.steps, "seconds": round(progress.seconds), "best": progress.best}
    if accelerator.is_main_process:
        with replacing(output / REPORT) as draft:
            draft.write_text(json.dumps(report | {"checks": progress.checks}, indent=1) + "\n", encoding="utf-8")
    say(
        f"stopped, as {reason}. {output} holds the model of step {progress.best['steps']:,}, "
        f"with held-out perplexity {progress.best['perplexity']:,.2f}"
    )
    accelerator.end_training()


def _check_output(output: Path) -> None:
    check_writable(output)
    if not output.exists() or (output / CHECKPOINT).is_file():
        return
    if not output.is_dir() or any(not path.match(_DRAFTS) for path in output.iterdir()):
        raise InputError(f"{output} is not empty and holds no {CHECKPOINT} to resume from: name a new folder")
