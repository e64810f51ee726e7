"""Photograph the report on the example notes, for the README. Needs Playwright, and Chromium on the PATH."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "docs" / "images" / "report.png")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder) / "report.html"
        notes = [ROOT / "examples" / name for name in ("discharge.txt", "triage.txt")]
        subprocess.run([sys.executable, "-m", "clinspan", "tag", *notes, "-o", report], check=True)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking", "--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 740}, color_scheme=arguments.theme)
        page.goto(report.as_uri())
        page.locator("#notes mark[data-status~=negative]").last.hover()
        page.screenshot(path=arguments.output)


if __name__ == "__main__":
    main()
