"""A small web for the demo: eight fictional, model-written sites, from good to junk.

Each file in `sites/` is one site, named after its host. A page's text is paragraphs parted by blank
lines; an indented one is code. `[anchor](/path)` links within the site, `[anchor](name/path)` to
another.
"""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from string import Template
from textwrap import dedent
from threading import Thread
from typing import Any

SEED_SITES = ("field-notes", "weirside-rowing", "kit-shed")

_FOLDER = Path(__file__).parent
_LINK = re.compile(r"\[([^\]]+)\]\(([\w-]*)(/[^)]*)\)")


@contextmanager
def serve(port: int = 0) -> Iterator[list[str]]:
    """Serve every site on 127.0.0.1 as `NAME.localhost:PORT`; yield seeds that lead to them all."""
    with _Server(port) as server:
        thread = Thread(target=server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True)
        thread.start()
        try:
            yield [f"http://{name}.localhost:{server.port}/" for name in SEED_SITES]
        finally:
            server.shutdown()
            thread.join()


class _Server(ThreadingTCPServer):
    """Not `ThreadingHTTPServer`, whose reverse look-up of its own name can take seconds."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.port = self.server_address[1]
        self.sites = {
            f"{file.stem}.localhost": _render_site(file, self.port)
            for file in (_FOLDER / "sites").glob("*.toml")
        }

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A crawler stopped in mid-request hangs up, which is no reason to print a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        host = self.headers.get("Host", "").partition(":")[0].lower()
        path = self.path.partition("?")[0]
        body = self.server.sites.get(host, {}).get(path)
        if body is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        kind = "plain" if path.endswith(".txt") else "html"
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", f"text/{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal for the demo's own display."""


def _render_site(file: Path, port: int) -> dict[str, bytes]:
    site = tomllib.loads(file.read_text("utf-8"))
    template = Template((_FOLDER / "page.html").read_text("utf-8"))
    menu = [f"[{page['menu']}]({page['path']})" for page in site["page"] if "menu" in page]
    files = {"/robots.txt": site.get("robots", "User-agent: *\nAllow: /\n")}
    for page in site["page"]:
        blocks = page["text"].strip("\n").split("\n\n")
        files[page["path"]] = template.substitute(
            language=site.get("language", "en"),
            title=escape(page["title"]),
            menu=_render_links(" | ".join(menu), port),
            text="\n".join(_render_block(block, port) for block in blocks),
            footer=_render_links(site["footer"], port),
        )
    return {path: text.encode() for path, text in files.items()}


def _render_block(block: str, port: int) -> str:
    if block.startswith("    "):
        return f"<pre><code>{escape(dedent(block))}</code></pre>"
    return f"<p>{_render_links(' '.join(block.split()), port)}</p>"


def _render_links(text: str, port: int) -> str:
    def anchor(link: re.Match[str]) -> str:
        label, name, path = link.groups()
        origin = f"http://{name}.localhost:{port}" if name else ""
        return f'<a href="{origin}{path}">{label}</a>'

    return _LINK.sub(anchor, escape(text, quote=False))
