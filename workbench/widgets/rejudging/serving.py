"""The widget on a page of its own, served by voila, for someone who never opens Jupyter."""

import gc
import logging
import os
import re
import secrets
import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Any

import nbformat
import zmq
from tornado import web
from tornado.ioloop import IOLoop
from voila.app import Voila
from voila.tornado.handler import TornadoVoilaHandler

from workbench.reading.asking import options as reading_options

_PAGE = Path(__file__).parent / "page"
_CELL = "from workbench.widgets.rejudging.session import fill_page\nfill_page{!r}"
# A page ends its kernel as it leaves. This is for a browser that crashed, or left before the page could say so.
_ABANDONED_SECONDS = 120


class _Page(TornadoVoilaHandler):
    """voila's page, which leaves no kernel behind."""

    _left = False

    @web.authenticated
    async def get(self, path: str | None = None) -> None:
        gc.collect()  # Each earlier page left reference cycles, and the CLI seldom collects garbage.
        _ = self.xsrf_token  # Reading it sets the cookie, without which the page may not end its kernel.
        page = ""
        async for html in self.get_generator(path=path):
            page += html
            self.write(html)
            self.flush()
        if self._left and (kernel := re.search(r'"kernelId": "([\w-]+)"', page)):
            await self.kernel_manager.shutdown_kernel(kernel[1])

    def on_connection_close(self) -> None:
        self._left = True


class _OldAddress(web.RequestHandler):
    """The page for an address with a missing or outdated token. It replaces Jupyter's login page."""

    def get(self) -> None:
        self.finish((_PAGE / "old-address.html").read_bytes())


class _App(Voila):
    def init_handlers(self) -> list[tuple[Any, ...]]:
        defaults = super().init_handlers()
        handlers = [
            (url, _Page if handler_class is TornadoVoilaHandler else handler_class, *rest)
            for url, handler_class, *rest in defaults
        ]
        return [("/login", _OldAddress), *handlers]


def serve(opener: str, collection: str, options: dict[str, Any], *, port: int, browser: bool) -> None:
    """Serve the widget `opener(collection, **options)` on 127.0.0.1 behind a token, until interrupted."""
    cell = _CELL.format((os.fspath(Path.cwd()), opener, collection, options, reading_options.get().encoding))
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell)])
    notebook.metadata.title = f"Rejudge {Path(collection).name}"
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    token = secrets.token_hex(24)

    # voila serves the files beside its notebook, so the notebook gets an empty folder of its own.
    with tempfile.TemporaryDirectory(prefix="rejudge-", ignore_cleanup_errors=True) as folder:
        nbformat.write(notebook, Path(folder, "rejudge.ipynb"))
        app = _App.instance(log_level=logging.ERROR, config_file_paths=[])
        # With no folders to search, the kernel is this Python, not another that was registered as python3.
        app.config.KernelSpecManager.kernel_dirs = []
        app.config.VoilaConfiguration.allow_template_override = "NO"
        app.config.MappingKernelManager.cull_idle_timeout = _ABANDONED_SECONDS
        app.config.MappingKernelManager.cull_interval = _ABANDONED_SECONDS // 4
        if zmq.has("curve"):
            app.config.KernelManager.transport_encryption = "auto"
        app.initialize([os.fspath(Path(folder, "rejudge.ipynb"))])
        app.ip, app.port, app.token, app.open_browser = "127.0.0.1", port, token, False
        app.template_paths.insert(0, os.fspath(_PAGE))
        app.tornado_settings = {"allow_remote_access": False, "log_function": lambda handler: None}
        logging.getLogger("tornado.general").setLevel(logging.ERROR)

        def announce() -> None:
            url = f"{app.connection_url}?token={token}"
            print(url, flush=True)
            if browser:
                threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

        IOLoop.current().add_callback(announce)
        app.start()
