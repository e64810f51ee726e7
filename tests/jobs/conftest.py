import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def postgres():
    """The URL of a PostgreSQL server of our own. It has no port, only a socket in a temporary folder."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    programs = Path(found).resolve().parent
    # The server refuses to run as root, and a socket's path must be short.
    user = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        Path(folder, "password").write_text("hunter2")
        if user:
            shutil.chown(folder, "nobody")

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", "data", *arguments], cwd=folder, check=True, **user)

        run(
            "initdb",
            "--no-sync",
            "-U",
            "clerk",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
        )
        run("pg_ctl", "start", "-w", "-l", "log", "-o", f"-k {folder} -c listen_addresses= -c fsync=off")
        try:
            yield f"postgresql://clerk:hunter2@/postgres?host={folder}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
