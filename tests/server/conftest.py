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
