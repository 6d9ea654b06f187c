"""One run over many requests: the state that sending directly and sending in batches share."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from workbench.llm import protocol
from workbench.llm.cache import Cache
from workbench.llm.endpoint import Endpoint
from workbench.llm.prices import HIGHEST_LIMIT, Account
from workbench.llm.request import Choice, Json, Parse, Reply, Request, Result, Status, UnusableReply, add
from workbench.llm.verdicts import only_thought

MOST_UNUSABLE = 5
OVER_BUDGET = "the budget does not cover it"
_CONSEQUENCES = {
    "temperature": "refuses a temperature, so it samples at its own",
    "logprobs": "refuses logprobs, so there are no probabilities",
}


@dataclass
class Attempt:
    """A request on its way to `n` usable completions. `kept` holds those so far, with all that they took."""

    key: str
    request: Request
    kept: Reply = field(default_factory=Reply)
    values: list[Any] = field(default_factory=list)
    paid: float | None = 0.0
    saved: float | None = 0.0
    error: str | None = None
    text: str | None = None
    # Fallbacks after an error. They apply to this request only, since the cause may be its own text.
    highest_limit: int = HIGHEST_LIMIT
    without: str = ""
    # The model's thinking reached the token limit, and the limit cannot be raised further.
    limit_exhausted: bool = False

    @property
    def missing(self) -> int:
        return self.request.n - len(self.values)

    def offer(self, choices: list[Choice], parse: Parse) -> int:
        """Keep the usable choices. Returns how many there were."""
        before = self.missing
        for choice in choices[:before]:
            try:
                self.values.append(parse(choice))
                self.kept.choices.append(choice)
            except UnusableReply as reason:
                self.error = str(reason)
                self.text = choice.text
        return before - self.missing

    def result(self, status: Status) -> Result[Any]:
        values, error, text = ((), self.error, self.text) if self.missing else (tuple(self.values), None, None)
        return Result(status, values, error, text, self.paid, self.saved, replace(self.kept, choices=[]))


@dataclass
class Job:
    """`first` maps each distinct request's key to its first item, which is rendered only while it is needed."""

    endpoint: Endpoint
    parameters: Json
    account: Account
    refused: set[str]
    cache: Cache
    render: Callable[[int], Request]
    parse: Parse
    show_progress: Callable[[int], None] = lambda steps: None
    first: dict[str, int] = field(default_factory=dict)
    results: dict[str, Result[Any]] = field(default_factory=dict)
    tally: Counter[Status] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    stopped: str | None = None
    gave_up: bool = False
    interrupted: bool = False
    in_flight: int = 0

    def __post_init__(self) -> None:
        # The cache stores refused parameters under this key, which covers the server, the model and the user's
        # parameters.
        self.asker = self.key(Request([], 0))

    def key(self, request: Request) -> str:
        return request.key(self.endpoint.url, self.endpoint.model, self.parameters)

    def todo(self) -> list[str]:
        return [key for key in self.first if key not in self.results]

    def attempt(self, key: str, request: Request | None = None) -> Attempt:
        """The request, with what the cache holds for it. Cached text is parsed anew, as parsers change."""
        attempt = Attempt(key, request or self.render(self.first[key]))
        stored = self.cache.get(key)
        if stored and attempt.offer(stored.choices, self.parse):
            attempt.kept = replace(stored, choices=attempt.kept.choices)
            attempt.saved = stored.cost
        return attempt

    def prepare(self, attempt: Attempt) -> tuple[Json, Json]:
        """The body of the next call, and what `receive` must know of it. A batch stores that for a later run."""
        request = attempt.request
        account = self.account
        limit = max(request.max_tokens, min(account.raised_limit, attempt.highest_limit))
        body = protocol.make_body(request, attempt.missing, limit, self.endpoint, self.refused)
        body = {name: value for name, value in (body | self.parameters).items() if value is not None}
        body.pop(attempt.without, None)
        n = body.get("n", 1)
        return body, {
            "n": n,
            "parameters": list(body),
            "most_tokens": [request.most_tokens() + account.hidden_tokens, n * limit],
            "opening": request.opening and self.key(request.opening),
            "raised": limit if limit > request.max_tokens else 0,
            "refused": " ".join(sorted(self.refused)),
        }

    def receive(
        self, attempt: Attempt, reply: protocol.Completion, sent: Json, batch: bool, was_cut: bool = False
    ) -> int:
        """Pay for a reply, and commit what is usable. Returns the number of usable choices."""
        account = self.account
        request = attempt.request
        kept = attempt.kept
        limit = max(request.max_tokens, sent.get("raised", 0))
        cost = None
        if account.price and reply.prompt_tokens:
            cost = account.price(reply.prompt_tokens, reply.completion_tokens, batch, reply.cached, reply.written)
            account.spent += cost
            account.hidden_tokens = max(account.hidden_tokens, reply.prompt_tokens - request.most_tokens())
            if account.budget is not None and reply.completion_tokens > sent["n"] * limit:
                self.stopped = (
                    f"{self.endpoint.url} wrote {reply.completion_tokens:,} tokens where the limit was "
                    f"{sent['n'] * limit:,}, so no budget can be held there"
                )
        else:
            account.doubtful += account.ceiling(request, sent["n"], batch)
        attempt.paid = add(attempt.paid, cost)
        kept.cost = add(kept.cost, cost)
        kept.prompt_tokens = add(kept.prompt_tokens, reply.prompt_tokens or None)
        kept.completion_tokens = add(kept.completion_tokens, reply.completion_tokens)
        kept.refused = sent.get("refused")
        kept.raised = sent.get("raised")
        if was_cut:
            raise protocol.Fault(
                "unfit",
                f"the server read only {reply.prompt_tokens:,} of about {request.likely_tokens():,} tokens, so it cut "
                "the prompt to fit its context. Start it with a longer one (for Ollama, set OLLAMA_CONTEXT_LENGTH)",
            )
        if reply.withheld:
            attempt.error = reply.withheld
            attempt.text = None
        if usable := attempt.offer(reply.choices, self.parse):
            self.cache.put(attempt.key, self.endpoint.model, self.asker, kept)
        if attempt.missing and any(
            choice.cut and (reply.has_thought or only_thought(choice)) for choice in reply.choices
        ):
            self.raise_limit(attempt, limit, batch)
        return usable

    def raise_limit(self, attempt: Attempt, spent: int, batch: bool) -> None:
        """Give a model that has `spent` its limit on thinking up to four times the tokens, as the budget allows."""
        account = self.account
        highest = min(account.highest_limit, attempt.highest_limit)
        if min(account.raised_limit, highest) > spent:
            return
        prompt = attempt.request.most_tokens() + account.hidden_tokens
        for higher in (min(4 * spent, highest), min(2 * spent, highest)):
            if higher > spent and account.allows(account.most(prompt, attempt.missing * higher, batch)):
                account.raised_limit = higher
                self.notes.append(
                    f"{self.endpoint.model} ran out of {spent:,} tokens as it thought, so the limit is now {higher:,}. "
                    "A lower reasoning effort costs less."
                )
                return
        attempt.limit_exhausted = True

    def refuse(self, parameter: str, said: str = "") -> None:
        """Leave a parameter out from now on. Each name of the token limit gives way to the other."""
        self.refused.add(parameter)
        if self.refused.issuperset(protocol.LIMITS):
            self.stopped = f"{self.endpoint.url} accepts neither max_tokens nor max_completion_tokens"
        if parameter in self.parameters:
            self.stopped = f"{self.endpoint.url} refuses the parameter {parameter} for {self.endpoint.model}. {said}"
        elif parameter in _CONSEQUENCES:
            self.notes.append(f"{self.endpoint.model} {_CONSEQUENCES[parameter]}.")

    def finish(self, key: str, result: Result[Any]) -> None:
        self.results[key] = result
        self.tally[result.status] += 1
        self.show_progress(result.status != "unasked")
