from pathlib import Path

import pytest
import torch

from clinspan.training.checkpoint import Checkpoint

MAPS = Path("/proc/self/maps")


@pytest.mark.skipif(not MAPS.exists(), reason="needs Linux's list of mapped files")
def test_a_resumed_run_leaves_its_checkpoint_unmapped_so_that_windows_can_replace_it(tmp_path):
    model = torch.nn.Linear(64, 64)
    optimizer = torch.optim.AdamW(model.parameters())
    model(torch.ones(64)).sum().backward()
    optimizer.step()
    checkpoint = Checkpoint(tmp_path / "last.safetensors", {}, model, optimizer)
    checkpoint.save({"step": 1})
    assert checkpoint.load() == {"step": 1}
    assert str(checkpoint.path) not in MAPS.read_text()
