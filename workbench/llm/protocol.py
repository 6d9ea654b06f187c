"""The chat completions protocol as servers speak it: request bodies, replies, and what each error means."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from workbench.llm.endpoint import OPENAI, Endpoint
from workbench.llm.request import Choice, Json, Request
from workbench.messages import printable

LIMITS = ("max_tokens", "max_completion_tokens")
# The client counts on these, so the user's own parameters cannot replace them.
RESERVED = ("model", "messages", "n", "stream", *LIMITS)
# For each optional parameter, a pattern for an error message that refers to it.
_OPTIONAL = {
    "response_format": r"(?i)response.format|json.schema|structured.output|grammar",
    "logprobs": r"(?i)logprobs",
    "temperature": r"(?i)temperature",
    "n": r"(?<![\w\\/])n(?![\w/])|one completion|multiple (candidates|completions|choices)",
}
_UNSUPPORTED = r"(?i)unsupported|not supported|unrecognized|unknown|unexpected|not permitted|instead"
_WITHHELD = {
    "content_filter": "the provider's content filter stopped the reply",
    "error": "the provider broke off the reply with an error",
}
Kind = Literal[
    "fatal", "unfit", "too long", "over limit", "rejected", "spent", "refused", "busy", "passing", "lost", "unreachable"
]
FAILS_ALONE = ("unfit", "too long", "over limit", "rejected")


@dataclass(eq=False)
class Fault(Exception):
    """Why a call gave no completion, sorted by what to do about it.

    | kind | the client |
    | --- | --- |
    | fatal | stops, as no request can succeed |
    | unfit | fails this request alone |
    | too long, rejected | does too, unless a lower token limit helps. The reason for `rejected` is not known |
    | over limit | lowers the token limit for all requests |
    | spent | raises the token limit, which the model used up |
    | refused | sends it again without the `parameter` |
    | busy | slows down |
    | passing, unreachable | tries again |
    | lost | tries again, though the provider may have billed it |
    """

    kind: Kind
    message: str
    parameter: str = ""
    wait: float = 0.0


_HTTP_ERROR = "HTTP {status}: {said}"
# The server's own words are left out, as they quote part of the key.
_BAD_KEY = "{endpoint.url} needs a valid key (HTTP {status}). {endpoint.key_advice}"
_NO_QUOTA = "The quota at {endpoint.url} is spent: {said}"
_NO_MODEL = (
    "{endpoint.url} has no model {endpoint.model!r}. It may have been retired, or the address may be wrong. "
    "Name a current one. The server said: {said}"
)
# What an error means: a pattern for its HTTP status, a pattern for its words, its kind, and what the user is told.
# The first row that fits counts.
_ERROR_RULES: tuple[tuple[str, str, Kind, str], ...] = (
    ("403", "flagged|moderation|content.policy|request blocked", "unfit", _HTTP_ERROR),
    ("401", "", "fatal", _BAD_KEY),
    ("", "invalid.api.key|api.key.(not.valid|invalid)|incorrect api key", "fatal", _BAD_KEY),
    ("402", "", "fatal", _NO_QUOTA),
    (
        "",
        "insufficient.(quota|credit|balance|funds)|billing.(hard.limit|not.active)|credit balance|"
        "spend(ing)?.limit|usage limits",
        "fatal",
        _NO_QUOTA,
    ),
    # Azure's content filter.
    ("[24](?!08)", "content.?filter|content.(management.)?policy|ResponsibleAIPolicy", "unfit", _HTTP_ERROR),
    ("413", "", "too long", _HTTP_ERROR),
    (
        "[24](?!08)",
        "context.(length|size|window)|above_max|(prompt|input|request).(is.)?too.(long|large)",
        "too long",
        _HTTP_ERROR,
    ),
    # OpenAI, when a model's thinking has used up the limit.
    ("", "output limit was reached|higher max_(completion_)?tokens", "spent", _HTTP_ERROR),
    ("400|403|422|500|501", "", "refused", _HTTP_ERROR),
    ("400|422", "max_(completion_|output_)?tokens", "over limit", _HTTP_ERROR),
    ("404|405|410", "", "fatal", _NO_MODEL),
    (
        "",
        r"model_not_found|DeploymentNotFound|(invalid|unknown).model|model\b.{0,80}(not found|not exist)",
        "fatal",
        _NO_MODEL,
    ),
    ("[24](?!29)", "model.{0,80}(deprecated|retired|decommissioned)", "fatal", _NO_MODEL),
    ("403", "", "fatal", "{endpoint.url} does not allow this request (HTTP 403): {said}"),
    ("429|529", "", "busy", _HTTP_ERROR),
    ("408|502|504|524", "", "lost", _HTTP_ERROR),
    ("200|409|5", "", "passing", _HTTP_ERROR),
    ("", "", "rejected", _HTTP_ERROR),
)


class Completion(NamedTuple):
    """A server's reply. `withheld` says why a choice is missing. Of the prompt's tokens, `cached` were read from the
    provider's cache and `written` to it. Where the server reports no usage, `prompt_tokens` is 0.
    """

    choices: list[Choice]
    withheld: str | None
    has_thought: bool
    from_ollama: bool
    prompt_tokens: int
    completion_tokens: int
    cached: int
    written: int


def make_body(request: Request, n: int, limit: int, endpoint: Endpoint, refused: Collection[str]) -> Json:
    """The JSON to send for `n` completions of up to `limit` tokens, less what the server has refused."""
    # Ollama silently ignores the newer name, so servers other than OpenAI and Azure get the older one first.
    first, second = LIMITS[::-1] if endpoint.url == OPENAI or endpoint.azure else LIMITS
    schema = {"name": "reply", "strict": True, "schema": request.schema}
    body = {
        "model": endpoint.model,
        "messages": request.messages,
        second if first in refused else first: limit,
        "temperature": request.temperature,
        "n": n if n > 1 else None,
        "response_format": request.schema and {"type": "json_schema", "json_schema": schema},
    }
    if request.logprobs and "logprobs" not in refused:
        body |= {"logprobs": True, "top_logprobs": request.logprobs}
    return {name: value for name, value in body.items() if name not in refused}


def read_error(status: int, payload: Any, sent: Collection[str], endpoint: Endpoint) -> Fault:
    """Sort an error reply. `sent` names the parameters of the request."""
    fields = _error_fields(payload)
    # OpenRouter passes the provider's own error on, under a message that says nothing.
    if raw := find(fields, "metadata", "raw"):
        fields |= _error_fields(decode(raw) if isinstance(raw, str) else raw)
    server_message = " ".join(str(fields.get("message") or fields).split())
    error_text = f"{server_message} {fields.get('code')} {fields.get('type')} {fields.get('param')}"
    error_text += " flagged" if find(fields, "metadata", "flagged_input") else ""
    # An error that names its parameter is about that one, whatever else of the request it quotes.
    parameter = _refused_parameter(sent, error_text, str(fields.get("param") or error_text))
    kind, message = next(
        (kind, message)
        for statuses, words, kind, message in _ERROR_RULES
        if re.match(statuses, str(status)) and re.search(words, error_text, re.I) and (parameter or kind != "refused")
    )
    return Fault(
        kind, message.format(status=status, endpoint=endpoint, said=excerpt(server_message, endpoint)), parameter
    )


def read_completion(payload: Any, endpoint: Endpoint) -> Completion:
    try:
        withheld_reasons = [_WITHHELD.get(str(choice.get("finish_reason"))) for choice in payload["choices"]]
        choices = [_read_choice(choice, endpoint) for choice in payload["choices"]]
    except (AttributeError, KeyError, TypeError, ValueError):
        choices = []
    if not choices:
        raise Fault("lost", f"the server's answer is not a completion: {excerpt(str(payload), endpoint)}")

    def tokens(*path: str) -> int:
        value = find(payload, "usage", *path)
        return int(value) if isinstance(value, int | float) and 0 <= value < 1e12 else 0

    prompt = tokens("prompt_tokens")
    visible = tokens("completion_tokens")
    # Gemini counts a model's thinking in the total alone.
    completion = max(visible, tokens("total_tokens") - prompt)
    thoughts = map(payload["choices"][0]["message"].get, ("reasoning", "reasoning_content"))
    cached = min(prompt, tokens("prompt_tokens_details", "cached_tokens"))
    written = tokens("prompt_tokens_details", "cache_write_tokens") or tokens("cache_creation_input_tokens")
    return Completion(
        [choice for choice, withheld in zip(choices, withheld_reasons, strict=True) if not withheld],
        next(filter(None, withheld_reasons), None),
        any([*thoughts, completion > visible, tokens("completion_tokens_details", "reasoning_tokens")]),
        payload.get("system_fingerprint") == "fp_ollama",
        prompt if find(payload, "usage", "completion_tokens") is not None else 0,
        completion,
        cached,
        min(written, prompt - cached),
    )


def prompt_was_cut(request: Request, completion: Completion) -> bool:
    """Whether the count of tokens shows that the server cut the prompt, as Ollama does with no error."""
    tokens_read = completion.prompt_tokens
    # Ollama keeps as many tokens as its context holds, or half as many and a few more.
    at_context = completion.from_ollama and (tokens_read + 1) % 1024 < 5
    # No context is under 250 tokens, so such a count means something else.
    return 250 <= tokens_read < (request.likely_tokens() if at_context else request.least_tokens())


def decode(content: bytes | str) -> Any:
    """A body as JSON, or else as text."""
    try:
        return json.loads(content)
    except ValueError:
        return content.decode(errors="replace") if isinstance(content, bytes) else content


def excerpt(text: str, endpoint: Endpoint) -> str:
    return printable(" ".join(endpoint.redact(text).split())[:300]).rstrip(".")


def _error_fields(payload: Any) -> Json:
    payload = payload[0] if isinstance(payload, list) and payload else payload
    error = find(payload, "error") or payload
    return error if isinstance(error, dict) else {"message": error or "no reason given"}


def _refused_parameter(sent: Collection[str], error_text: str, subject: str) -> str:
    """The parameter that an error is about, if any. The user's parameters are tried before our optional ones."""
    for name in LIMITS:
        if name in sent and name in error_text and re.search(_UNSUPPORTED, error_text):
            return name
    user_patterns = {
        name: rf"\b{re.escape(name)}\b" for name in sent if name not in (*RESERVED, "top_logprobs", *_OPTIONAL)
    }
    return next(
        (name for name, words in (user_patterns | _OPTIONAL).items() if name in sent and re.search(words, subject)), ""
    )


def find(value: Any, *path: str) -> Any:
    """What stands at a path of keys in some JSON, if anything."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _read_choice(choice: Json, endpoint: Endpoint) -> Choice:
    content = choice["message"].get("content") or choice["message"].get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    text = printable(endpoint.redact(content))
    try:
        digits = _digit_tokens(text, choice["logprobs"]["content"])
    except (AttributeError, KeyError, TypeError, ValueError):
        digits = []
    return Choice(text, choice.get("finish_reason") == "length", digits)


def _digit_tokens(text: str, tokens: list[Any]) -> list[Any]:
    """Place tokens in the text by their bytes, since a token can end in the middle of a character."""
    pieces = [bytes(token.get("bytes") or token["token"].encode()) for token in tokens]
    encoded = text.encode()
    offset = -b"".join(pieces).rindex(encoded)
    digits = []
    for token, piece in zip(tokens, pieces, strict=True):
        if offset >= 0 and re.search(rb"\d", piece) and token.get("top_logprobs"):
            start, end = (len(encoded[:at].decode(errors="ignore")) for at in (offset, offset + len(piece)))
            options = [*token["top_logprobs"], token]
            digits.append((start, end, {o["token"]: float(o["logprob"]) for o in options if o["logprob"] is not None}))
        offset += len(piece)
    return digits
