"""Photograph a page made from the example notes, for the manual. Needs Playwright, and Chromium on the PATH."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "report": "tag examples/discharge.txt examples/triage.txt",
    "cohort": "cohort examples/cardiology.csv --define examples/untreated.toml",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", nargs="?", choices=COMMANDS, default="report")
    parser.add_argument("-o", "--output", type=Path, help="by default in docs/images/")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder) / "report.html"
        command = [sys.executable, "-m", "clinspan", *COMMANDS[arguments.page].split(), "-o", report]
        subprocess.run(command, check=True, cwd=ROOT)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking", "--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 740}, color_scheme=arguments.theme)
        page.goto(report.as_uri())
        if arguments.page == "report":
            page.locator("#notes mark[data-status~=negative]").last.hover()
        page.screenshot(path=arguments.output or ROOT / "docs" / "images" / f"{arguments.page}.png")


if __name__ == "__main__":
    main()
