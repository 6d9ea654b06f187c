"""What a task asks of a model, and what it gets back."""

import hashlib
import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

T = TypeVar("T")
Json = dict[str, Any]
Message = Mapping[str, str]
Status = Literal["answered", "cached", "failed", "pending", "unasked"]
_UNSPACED = re.compile("[\u3040-\u30ff\u4e00-\u9fff]{3}")


class UnusableReply(ValueError):
    """A task's parser raises this for a completion that it cannot use. The client then asks again."""


@dataclass(frozen=True)
class Request:
    """One chat request. `schema` and `logprobs` are wishes: they are dropped if the server refuses them.

    `opening` stands for the dialogue that the request is a turn of. It is never sent: a budget goes by it.
    """

    messages: Sequence[Message]
    max_tokens: int
    temperature: float | None = None
    n: int = 1
    schema: Json | None = None
    logprobs: int = 0
    opening: "Request | None" = None

    def key(self, url: str, model: str, parameters: Json) -> str:
        """The request's name in the cache. Stored caches depend on every detail of this."""
        temperature = None if self.temperature is None else float(self.temperature)
        settings = [self.max_tokens, temperature, self.n, self.schema, self.logprobs, *filter(None, [parameters])]
        text = json.dumps([url, model, settings, self.messages], sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:32]

    def likely_tokens(self) -> int:
        """A guess at the prompt's length: four bytes to a token."""
        return self._bytes() // 4 + 4 * len(self.messages)

    def most_tokens(self) -> int:
        """A bound on the prompt's length: a token is at least a byte, and a chat template adds a few."""
        return self._bytes() + 16 * len(self.messages) + 64

    def least_tokens(self) -> int:
        """A floor under the prompt's length: a token for each word, or for three characters of Chinese or Japanese."""
        text = " ".join(message["content"] for message in self.messages)
        return max(len(text.split()), len(_UNSPACED.findall(text)))

    def _bytes(self) -> int:
        schema = len(json.dumps(self.schema)) if self.schema else 0
        return schema + sum(len(message["content"].encode()) for message in self.messages)


@dataclass(frozen=True)
class Choice:
    """One completion. `cut` says that it ran into the token limit.

    `digits` has, for each token with a digit in it, its start and end in `text`, and the log probability of
    each token that could have stood there.
    """

    text: str
    cut: bool = False
    digits: Sequence[Any] = ()


Parse = Callable[[Choice], Any]


@dataclass(slots=True)
class Reply:
    """Completions with what they took, as the cache keeps them. Whatever is not known is None.

    `refused` names the parameters that the server had refused, with spaces between. `raised` is the token limit, if the
    model needed more than the request's own, and else 0.
    """

    choices: list[Choice] = field(default_factory=list)
    prompt_tokens: int | None = 0
    completion_tokens: int | None = 0
    cost: float | None = 0.0
    duration: float = 0.0
    refused: str | None = None
    raised: int | None = None


@dataclass(frozen=True, slots=True)
class Result(Generic[T]):
    """How one request ended. `values` has a parsed value for each completion, or else is empty.

    `cost` is what this run paid, unusable replies included; `saved_cost` is what a reused reply first cost.
    A failed request has its reason in `error`, and the last reply in `text`. `usage` has the tokens, time and settings.
    """

    status: Status
    values: tuple[T, ...] = ()
    error: str | None = None
    text: str | None = None
    cost: float | None = 0.0
    saved_cost: float | None = 0.0
    usage: Reply = field(default_factory=Reply)


STOPPED: Result[Any] = Result("unasked", error="the run stopped first")


def add(a: Any, b: Any) -> Any:
    """A sum that is unknown if either part is."""
    return None if a is None or b is None else a + b
