"""`clinspan serve` under load beside `clinspan tag` on the same notes and cores, and its waits behind a long note."""

import argparse
import http.client
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from clinspan.core.resources import shipped
from clinspan.io.reading import read_documents
from clinspan.jobs.workers import usable_cores

CLINSPAN = [sys.executable, "-m", "clinspan"]


def cut_notes(count: int, words: int) -> list[str]:
    """The package's training notes end to end, cut to one length."""
    text = "\n\n".join(document.text for document in read_documents([shipped("corpus")]))
    stream = cycle(re.findall(r"\S+\s*", text))
    return ["".join(islice(stream, words)) for _ in range(count)]


def command_seconds(texts: list[str], workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder) / "notes.jsonl"
        notes.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), encoding="utf-8")
        started = time.perf_counter()
        subprocess.run([*CLINSPAN, "tag", notes, "--workers", str(workers)], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


@contextmanager
def service(workers: int) -> Iterator[str]:
    """The address of a service that is ready."""
    command = [*CLINSPAN, "serve", "--port", "0", "--workers", str(workers)]
    with ThreadPoolExecutor(1) as log, subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            first = process.stderr.readline()
            address = re.search(r"http://([^/]+)", first) or sys.exit(first)
            log.submit(process.stderr.read)  # a full pipe would stop the service
            ask(address[1], [None])
            yield address[1]
        finally:
            process.terminate()
            process.wait()


def ask(address: str, texts: list[str | None]) -> list[tuple[bool, float]]:
    """One client's requests in turn: whether each was answered rightly, and its seconds. None asks for health."""
    outcomes = []
    with closing(http.client.HTTPConnection(address)) as connection:
        for text in texts:
            started = time.perf_counter()
            if text is None:
                connection.request("GET", "/health")
            else:
                body = json.dumps({"documents": [{"text": text}]}).encode()
                connection.request("POST", "/v1/tag", body, {"Content-Type": "application/json"})
            response = connection.getresponse()
            answer = json.load(response)
            right = response.status == 200 and (text is None or answer["documents"][0]["text"] == text)
            outcomes.append((right, time.perf_counter() - started))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=8)
    parser.add_argument("--requests", type=int, default=2000)
    parser.add_argument("--words", type=int, default=50, help="in each request's note")
    parser.add_argument("--long-words", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=usable_cores())
    arguments = parser.parse_args()
    texts, clients = cut_notes(arguments.requests, arguments.words), arguments.clients
    words = arguments.requests * arguments.words

    # The service's start-up is not timed, so the command's is taken off.
    start_up = min(command_seconds(["No fever."], arguments.workers) for _ in range(2))
    command = command_seconds(texts, arguments.workers) - start_up
    with service(arguments.workers) as address, ThreadPoolExecutor(clients) as pool:
        started = time.perf_counter()
        shares = pool.map(partial(ask, address), (texts[client::clients] for client in range(clients)))
        outcomes = [outcome for share in shares for outcome in share]
        served = time.perf_counter() - started
        long, beside = pool.submit(ask, address, cut_notes(1, arguments.long_words)), []
        while not long.done():
            beside.append(ask(address, [None, texts[0]]))
            time.sleep(0.1)
    failures = sum(not right for right, _ in [*outcomes, *long.result(), *(one for pair in beside for one in pair)])
    waits = statistics.quantiles([1000 * seconds for _, seconds in outcomes], n=100)
    health, short = (1000 * max(seconds for _, seconds in kind) for kind in zip(*beside, strict=True))

    print(f"{clients} clients, {len(outcomes):,} requests of {arguments.words} words, {arguments.workers} workers\n")
    print("| measure | figure |\n|---|---|")
    print(f"| failed requests | {failures} |")
    print(f"| words a second, `serve` | {words / served:,.0f} |")
    print(f"| words a second, `tag` less its start-up | {words / command:,.0f} |")
    print(f"| share of the command's speed | {command / served:.0%} |")
    print(f"| wait for an answer: median, 99th percentile | {waits[49]:,.0f} ms, {waits[98]:,.0f} ms |")
    print(f"| a note of {arguments.long_words:,} words | {long.result()[0][1]:.1f} s |")
    print(f"| longest wait meanwhile: health, a short note | {health:,.0f} ms, {short:,.0f} ms |")
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
