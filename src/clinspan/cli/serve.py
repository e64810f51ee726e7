"""clinspan serve"""

import ipaddress
import logging
import os
import socket
from typing import Annotated

import typer

from clinspan.cli import options
from clinspan.cli.messages import say
from clinspan.core.errors import InputError, needs_extra

TOKEN_VARIABLE = "CLINSPAN_TOKEN"

_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
_SECONDS_TO_FINISH = 5  # a container that is told to stop has ten


def serve(
    port: Annotated[int, typer.Option("--port", metavar="N", min=0, max=65535, help="0 takes any free port.")] = 8000,
    host: Annotated[str, typer.Option("--host", metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    model: options.Model = None,
    scheme: options.SchemeName = None,
    rules: options.Rules = None,
    vocabulary: options.Vocabulary = None,
    workers: Annotated[
        int | None, typer.Option("--workers", metavar="N", min=1, help="Notes tagged at once; by default one a core.")
    ] = None,
    allowed: Annotated[
        list[str] | None,
        typer.Option("--allow-host", metavar="NAME", help="A further Host header to accept, such as a proxy's name."),
    ] = None,
) -> None:
    """Tag over HTTP, with a page at / to review and correct. Set CLINSPAN_TOKEN to demand a bearer token."""
    from clinspan.jobs.workers import usable_cores
    from clinspan.pipeline.rules.file import RuleFile
    from clinspan.pipeline.settings import Settings
    from clinspan.pipeline.tagger import Tagger
    from clinspan.pipeline.vocabularies import Vocabularies, terminology_of

    with needs_extra("serve", "the service"):
        import uvicorn

        from clinspan.server.app import create_app

    token = os.environ.get(TOKEN_VARIABLE)
    if token is not None and not (token and all("!" <= character <= "~" for character in token)):
        raise InputError(f"{TOKEN_VARIABLE} is set, but is not one word of ASCII characters: give a token or unset it")
    settings = Settings(
        model=model, scheme=scheme, rules=RuleFile.read(rules), vocabulary=Vocabularies.read(vocabulary, say)
    )
    tagger = Tagger(settings)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        private = ipaddress.ip_address(address).is_loopback
        if not private and token is None:
            say(f"warning: whoever can reach {address} can use the service; set {TOKEN_VARIABLE}")
        hosts = [*_LOOPBACK_NAMES, host, address, *(allowed or ())] if private or allowed else None
        app = create_app(
            settings.bundle,
            tagger,
            hosts=hosts,
            token=token,
            workers=workers or usable_cores(),
            terminology=terminology_of(settings.vocabulary),
        )
        logging.basicConfig(format="%(asctime)s %(message)s")
        logging.getLogger("clinspan.server").setLevel(logging.INFO)
        say(f"serving at http://{f'[{address}]' if ':' in address else address}:{port}/ until Ctrl+C")
        # Uvicorn's access log would hold whole URLs.
        config = uvicorn.Config(
            app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH
        )
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(f"cannot listen on {host}, port {port}: {reason}; give another --port or --host") from None
    # Connections inherit this. Without it, a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
