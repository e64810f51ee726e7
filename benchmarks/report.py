"""How soon a large HTML report is on the screen. Needs Playwright, and Chromium on the PATH."""

import argparse
import shutil
import statistics
import tempfile
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from service import cut_notes

import clinspan
from clinspan.io.base import WriteOptions
from clinspan.io.writing import write_documents

DISTINCT_NOTES = 10
# Each resolves, in milliseconds since the page was asked for, once a frame has been painted.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))"
WHOLE = f"async () => {{ while (document.querySelector('[aria-busy=true]')) await {PAINTED}; return {PAINTED}; }}"


def seconds_to_open(browser: Browser, report: Path) -> tuple[float, float, float]:
    """To the first screen, to the last note, and for a filter to show its result."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.add_init_script(f"addEventListener('DOMContentLoaded', () => (window.first = {PAINTED}))")
    page.goto(report.as_uri())
    first = page.evaluate("window.first")
    whole = page.evaluate(WHOLE)
    assert page.locator("#notes mark").count() > 0
    filtered = page.evaluate(
        f"""async () => {{
            const clicked = performance.now();
            document.querySelector("#statuses button").click();
            return (await {PAINTED}) - clicked;
        }}"""
    )
    page.close()
    return first / 1000, whole / 1000, filtered / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notes", type=int, default=1000)
    parser.add_argument("--words", type=int, default=250, help="in each note")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    tagger = clinspan.load()
    tagged = list(tagger.pipe(cut_notes(DISTINCT_NOTES, arguments.words)))
    documents = [replace(note, id=number) for number, note in enumerate(islice(cycle(tagged), arguments.notes))]
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder) / "report.html"
        started = time.process_time()
        write_documents(documents, report, WriteOptions(scheme=tagger.scheme))
        writing, megabytes = time.process_time() - started, report.stat().st_size / 1e6
        flags = ["--disable-background-networking", "--disable-quic", "--disable-gpu"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        runs = [seconds_to_open(browser, report) for _ in range(arguments.runs)]
    first, whole, filtered = map(statistics.median, zip(*runs, strict=True))
    spans = sum(len(document.entities) for document in documents)
    print(f"{arguments.notes:,} notes of {arguments.words} words, {spans:,} spans; median of {arguments.runs}\n")
    print("| measure | figure |\n|---|---|")
    print(f"| size | {megabytes:.1f} MB |")
    print(f"| CPU seconds to write it | {writing:.2f} |")
    print(f"| seconds to the first screen, with filters and mentions | {first:.2f} |")
    print(f"| seconds until the notes below it are in place, up to 1,000 | {whole:.2f} |")
    print(f"| seconds for a filter to answer | {filtered:.2f} |")


if __name__ == "__main__":
    main()
