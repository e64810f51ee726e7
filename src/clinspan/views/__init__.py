"""What the report, the evaluation, the review page and the notebook view share.

A page is one file with its styles, its script and its data as JSON. Users' text reaches it only through that JSON, and
the scripts put it only into text nodes.
"""

import base64
import hashlib
import json
from importlib.resources import files
from string import Template
from typing import Any

# A browser reads a page's data as one string, and Chromium's strings end at about 500 million characters.
COMFORTABLE_BYTES = 100_000_000


def packaged(*names: str, package: str = __name__) -> str:
    """The text of files that lie beside a package's modules, one after another."""
    return "\n".join(files(package).joinpath(name).read_text(encoding="utf-8") for name in names)


def frame(title: str, body: str, *, script: str, style: str = "", connects: bool = False) -> tuple[bytes, bytes]:
    """A page before and after its data. Only if it `connects` may it make requests, and then only to its own server."""
    script = packaged("elements.js", "text.js", "spans.js", "tooltip.js") + script
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = (
        f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'" + ("; connect-src 'self'" if connects else "")
    )
    parts = {"title": title, "policy": policy, "style": packaged("page.css", "spans.css") + style, "body": body}
    opening, closing = (
        Template(half).substitute(parts, script=script).encode() for half in packaged("frame.html").split("$data")
    )
    return opening, closing


def embed(data: Any) -> bytes:
    """JSON that cannot end the script element that holds it."""
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"), allow_nan=False)
    return text.replace("<", "\\u003c").encode(errors="backslashreplace")
