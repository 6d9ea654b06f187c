"""Rendering figures in one headless Chrome, which starts on first use and stays until Python exits."""

import asyncio
import atexit
import base64
import re
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from typing import Any

from plotly.io.json import to_json_plotly

from workbench.markup import macros
from workbench.messages import InputError

_lock = threading.Lock()
_TIMEOUT_SECONDS = 90
# What XML cannot hold, even escaped. One of these in a label would make the whole SVG unreadable.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_PNG_SCRIPT = """(async () => {{
  const image = new Image(), canvas = document.createElement("canvas");
  const svg = new XMLSerializer().serializeToString(document.querySelector("svg"));
  image.src = "data:image/svg+xml," + encodeURIComponent(svg);
  await new Promise((resolve, reject) => Object.assign(image, {{onload: resolve, onerror: reject}}));
  Object.assign(canvas, {{width: {width}, height: {height}}});
  canvas.getContext("2d").drawImage(image, 0, 0, {width}, {height});
  return canvas.toDataURL();
}})()"""


class NoChromeError(InputError):
    """Chrome is missing, or cannot start."""


def render(figure: dict[str, Any], formats: list[str], scale: float = 1) -> dict[str, bytes]:
    """The figure in each of `svg`, `png` and `pdf` that is asked for. It is drawn once, as SVG."""
    from choreographer.errors import BrowserClosedError, ChannelClosedError, MessageTooLargeError

    with _lock:
        if _browser().subprocess.poll() is not None:
            _discard_browser()
        browser = _browser()
        size = {side: figure["layout"][side] for side in ("width", "height")}
        try:
            svg = _run(_draw(_tabs(browser)[0], figure, size))
            files = {"svg": svg.encode()}
            if formats != ["svg"]:
                files |= _run(_convert(_tabs(browser)[1], svg, formats, scale, **size))
        except (TimeoutError, BrowserClosedError, ChannelClosedError, MessageTooLargeError):
            _discard_browser()
            raise InputError(
                "Chrome stopped, or the figure is too much for it. Save again, with fewer points or as HTML."
            ) from None
    return {format: files[format] for format in formats}


def _discard_browser() -> None:
    """Give up this Chrome. The next figure starts another."""
    _close(_browser())
    _browser.cache_clear()


def warm_up() -> None:
    """Start Chrome, if there is one, before the first figure is ready."""
    with _lock, suppress(NoChromeError):
        _tabs(_browser())


async def _draw(tab: Any, figure: dict[str, Any], size: dict[str, float]) -> str:
    """Call plotly.js on kaleido's page. kaleido's own call then loads it anew, which takes longer than the drawing."""
    arguments = to_json_plotly([figure, {"format": "svg", "imageDataOnly": True, **size}])
    call = {"expression": f"Plotly.toImage(...{arguments})", "awaitPromise": True}
    reply = await asyncio.wait_for(tab.send_command("Runtime.evaluate", params=call), _TIMEOUT_SECONDS)
    result = reply.get("result", {}).get("result") or reply["error"]
    if "value" not in result:
        reason = str(result.get("description") or result.get("message")).partition("\n")[0]
        raise InputError(f"Chrome could not draw the figure: {reason.rstrip('.')}.")
    return _NOT_XML.sub(" ", result["value"])


async def _convert(
    tab: Any, svg: str, formats: list[str], scale: float, width: float, height: float
) -> dict[str, bytes]:
    """Print at scale 1. kaleido's own PDF adds margins, and so shrinks the text by 6% and may cut the last line."""
    print_options = {
        "paperWidth": width / 96,
        "paperHeight": height / 96,
        "pageRanges": "1",
        "generateTaggedPDF": False,
    }
    print_options |= {f"margin{side}": 0 for side in ("Top", "Right", "Bottom", "Left")}
    page = str(macros("paper/page.html.j2").printed(svg))
    await tab.send_command("Page.setDocumentContent", params={"frameId": tab.target_id, "html": page})
    files = {}
    if "pdf" in formats:
        reply = await tab.send_command("Page.printToPDF", params=print_options)
        if "error" in reply:
            raise InputError(f"Chrome could not print the figure: {reply['error'].get('message')}.")
        files["pdf"] = base64.b64decode(reply["result"]["data"])
    if "png" in formats:
        call = {
            "expression": _PNG_SCRIPT.format(width=int(width * scale), height=int(height * scale)),
            "awaitPromise": True,
        }
        reply = await tab.send_command("Runtime.evaluate", params=call)
        if not (data_url := reply.get("result", {}).get("result", {}).get("value", "")).startswith("data:image/png"):
            raise InputError("Chrome could not paint the figure. Try a lower dpi.")
        files["png"] = base64.b64decode(data_url.partition(",")[2])
    return files


@cache
def _tabs(browser: Any) -> tuple[Any, Any]:
    """Two reused tabs, one to draw figures and one to print them, as opening a tab takes longer than either."""
    return browser.get_tab(), _run(browser.create_tab("about:blank"))


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """A loop of our own, since a notebook's is already running."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _run(coroutine: Coroutine[Any, Any, Any]) -> Any:
    return asyncio.run_coroutine_threadsafe(coroutine, _loop()).result()


@cache
def _browser() -> Any:
    import kaleido
    from choreographer.errors import BrowserFailedError, ChromeNotFoundError

    async def start() -> Any:
        # With MathJax on, kaleido would fetch it from the network.
        browser = kaleido.Kaleido(mathjax=False)
        await browser.open()
        return browser

    try:
        browser = _run(start())
    except ChromeNotFoundError:
        raise NoChromeError(
            "PDF, SVG and PNG need Chrome: install Chrome or Chromium, or run `plotly_get_chrome`. HTML needs neither."
        ) from None
    except (BrowserFailedError, OSError) as error:
        reason = error.strerror if isinstance(error, OSError) else error.args[0]
        raise NoChromeError(
            f"Chrome is installed but cannot start: {str(reason).rstrip('.')}. "
            "Run it in a terminal to see why, or name another with BROWSER_PATH. HTML needs no Chrome."
        ) from None
    atexit.register(_close, browser)
    return browser


def _close(browser: Any) -> None:
    with suppress(Exception):
        asyncio.run_coroutine_threadsafe(browser.close(), _loop()).result(10)
