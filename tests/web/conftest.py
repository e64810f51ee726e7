import os
import shutil
import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn

from clinspan.model.bundle import Bundle
from clinspan.server.app import create_app


@pytest.fixture(scope="session")
def bundle():
    return Bundle.open()


@pytest.fixture
def serve(bundle, tagger):
    """Starts the service in a thread, on a free loopback port, and returns its URL."""
    with ExitStack() as stack:

        def start(tagger=tagger, **options):
            app = create_app(bundle, tagger, **{"hosts": ["127.0.0.1", "localhost", "::1"]} | options)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 30)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start


# Playwright keeps an event loop running in this thread, which other modules' tests must not meet.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the browser tests need chromium on the PATH")
    expect.set_options(timeout=30_000)
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*flags, "--disable-gpu"])


@pytest.fixture
def page(browser):
    """Fails the test on a script error or a breach of the page's policy. `page.requested` lists the URLs asked for."""
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    faults, page.requested = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()
    assert not faults
