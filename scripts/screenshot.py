"""Photograph a page made from the example notes, for the manual. Needs Playwright, and Chromium on the PATH."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

ROOT = Path(__file__).parents[1]
NOTES = ("examples/discharge.txt", "examples/triage.txt")
COMMANDS = {
    "report": ("tag", *NOTES),
    "cohort": ("cohort", "examples/cardiology.csv", "--define", "examples/untreated.toml"),
    "review": ("serve", "--port", "0"),
}


def open_file(page: Page, command: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*command, "-o", Path(folder, "page.html")], check=True, cwd=ROOT)
        page.goto(Path(folder, "page.html").as_uri())


def open_review(page: Page, command: list[str]) -> None:
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as service:
        try:
            page.goto(next(url[0] for line in service.stderr if (url := re.search(r"http://\S+", line))))
            page.set_input_files("#files", [ROOT / name for name in reversed(NOTES)])
            page.get_by_text("Opened 2 notes").wait_for()
        finally:
            service.terminate()
    page.click("#accept")
    page.locator("#note mark[data-label=medication]").last.click()
    page.mouse.move(0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", nargs="?", choices=COMMANDS, default="report")
    parser.add_argument("-o", "--output", type=Path, help="by default in docs/images/")
    parser.add_argument("--model", type=Path, help="by default the one that ships")
    parser.add_argument("--theme", choices=("light", "dark"), default="light")
    arguments = parser.parse_args()
    command = [sys.executable, "-m", "clinspan", *COMMANDS[arguments.page]]
    command += ["--model", str(arguments.model.resolve())] if arguments.model else []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking", "--disable-quic"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 860}, color_scheme=arguments.theme)
        (open_review if arguments.page == "review" else open_file)(page, command)
        if arguments.page == "report":
            page.locator("#notes mark[data-label=medication]").first.hover()
        page.screenshot(path=arguments.output or ROOT / "docs" / "images" / f"{arguments.page}.png")


if __name__ == "__main__":
    main()
