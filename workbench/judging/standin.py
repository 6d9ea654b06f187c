"""A server on loopback that stands in for an LLM, so that judging can be tried with no key."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from workbench.llm.protocol import find
from workbench.llm.request import Json

PATH = "/simulated/v1"
_LENIENCY = {"strict": 3, "generous": 6}


def simulated_llm() -> str:
    """The `base_url` of a stand-in for an LLM, only for trying `wb.judge` and `wb.try_prompts` with no key.

    Its grades are simulated: it counts the query's words in the passage, and grades lower if the instructions say
    `strict` and higher if they say `generous`. For each criterion, it counts another text's words in the rest. Name the
    model `simulated`, so that nobody takes them for a real one's. It serves on loopback for the life of this process.

    >>> wb.simulated_llm().startswith("http://127.0.0.1:")
    True
    """
    server = _Server(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}{PATH}"


def _simulate_grade(texts: list[str], grades: list[Any], leniency: int) -> Json:
    """Grade by the share of the first text's key words that occur in the other texts."""
    query, passage = (
        {word[:5] for word in re.findall(r"\w{4,}|\d+|[^\W\x00-\u2e7f]", text.lower())}
        for text in (texts[0], " ".join(texts[1:]))
    )
    shared = len(query & passage)
    size = len(grades)
    return {
        "reasoning": f"Simulated: {shared} of {len(query)} key words recur.",
        "grade": grades[min(size - 1, leniency * size * shared // max(1, 4 * len(query)))],
    }


def _complete(body: Json) -> Json:
    *opening, last = (message["content"] for message in body["messages"])
    leniency = next((leniency for word, leniency in _LENIENCY.items() if opening and word in opening[0].lower()), 4)
    texts = re.findall(r"(?s)>\n(.*?)\n</", last) or [part.partition(": ")[2] for part in last.partition("\n\n")[::2]]
    fields = find(body, "response_format", "json_schema", "schema", "properties") or {}
    reply = {
        name: _simulate_grade(texts[position:] + texts[:position], grades, leniency)
        for position, name in enumerate(fields)
        if (grades := find(fields, name, "properties", "grade", "enum"))
    }
    content = json.dumps(reply or _simulate_grade(texts, [0, 1, 2, 3], leniency))
    choices = [{"message": {"role": "assistant", "content": content}, "finish_reason": "stop"}] * body.get("n", 1)
    prompt_length = sum(len(message["content"]) for message in body["messages"])
    return {
        "choices": choices,
        "usage": {"prompt_tokens": prompt_length // 4, "completion_tokens": len(choices) * len(content) // 4},
    }


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path != f"{PATH}/chat/completions":
            self.send_error(404)
            return
        reply = json.dumps(_complete(json.loads(sent))).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_: Any, **__: Any) -> None:
        """A line for each request would flood the notebook."""
