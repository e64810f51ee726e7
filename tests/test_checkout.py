import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.mark.skipif(not shutil.which("git"), reason="needs Git")
def test_git_on_windows_leaves_the_models_files_as_they_were_hashed(put, tmp_path):
    shutil.copy(Path(__file__).parents[1] / ".gitattributes", tmp_path)
    put(name := "src/clinspan/models/default/transformer/config.json", "{\n}\n")
    for arguments in ["init", "--quiet"], ["add", "."], ["checkout-index", "--all", "--prefix=clone/"]:
        subprocess.run(["git", "-c", "core.autocrlf=true", *arguments], cwd=tmp_path, check=True)
    assert (tmp_path / "clone" / name).read_bytes() == b"{\n}\n"
