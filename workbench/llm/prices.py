"""What tokens cost, and the running account that a budget is held against."""

import math
from collections.abc import Callable
from functools import lru_cache

from workbench.llm.endpoint import Endpoint
from workbench.llm.request import Request
from workbench.messages import InputError, note

# From Azure's guide, and for OpenAI from third-party accounts. A price that the user gives is used as it is.
HALF_PRICE_BATCHES = ("openai", "azure")
HIGHEST_LIMIT = 32_000

# US dollars for (prompt tokens, completion tokens, in a batch, tokens read from the provider's cache, written to it).
Price = Callable[[int, int, bool, int, int], float]


def find_price(endpoint: Endpoint, given: tuple[float, float] | None) -> Price | None:
    """The user's price per million prompt and completion tokens, else genai-prices', else None."""
    if given is not None:
        try:
            input_price, output_price = () if isinstance(given, str) else map(float, given)
        except (TypeError, ValueError):
            input_price = output_price = math.nan
        if not (0 <= input_price < math.inf and 0 <= output_price < math.inf):
            raise InputError("A price is two numbers, as in 0.15,0.60: US dollars per million input and output tokens.")
        return lambda prompt, completion, *_: (prompt * input_price + completion * output_price) / 1e6

    from genai_prices import Usage, calc_price

    million = Usage(input_tokens=1_000_000, output_tokens=1_000_000)
    try:
        at_provider = calc_price(million, endpoint.model, provider_api_url=endpoint.url + "/")
    except LookupError:
        at_provider = None
    try:
        listed = at_provider or calc_price(million, endpoint.model, provider_id="azure" if endpoint.azure else None)
    except LookupError:
        return None
    # A model can be listed with no price at all, which adds up to 0.
    if not (listed.input_price and listed.output_price):
        return None
    if not at_provider:
        note(f"Costs assume {listed.provider.name}'s list price for {listed.model.id}. Give a price if yours differs.")

    @lru_cache(maxsize=1 << 14)
    def price(prompt: int, completion: int, batch: bool, cached: int, written: int) -> float:
        usage = Usage(
            input_tokens=prompt,
            output_tokens=completion,
            cache_read_tokens=0 if batch else cached,
            cache_write_tokens=written,
        )
        discount = 0.5 if batch and listed.provider.id in HALF_PRICE_BATCHES else 1.0
        return discount * float(listed.model_price.calc_price(usage)["total_price"])

    return price


class Account:
    """Money spent, and money set aside.

    `spent` is what replies reported. `doubtful` is the most that lost replies can have cost. `held` is the
    most that unanswered requests can cost. With a budget, the three together never pass it.
    """

    def __init__(self, price: Price | None, budget: float | None) -> None:
        self.price = price
        self.budget = budget
        self.spent = self.doubtful = self.held = 0.0
        # Prompt tokens that a server has been seen to add, beyond our bound.
        self.hidden_tokens = 0
        # The token limit that the model has been found to need for its thinking, and the highest to try.
        self.raised_limit = 0
        self.highest_limit = HIGHEST_LIMIT
        # `covered` has the keys of the whole task, finished or not. `lines` has each batch line's share of `held`.
        self.covered: set[str] = set()
        self.lines: dict[tuple[str, str], float] = {}

    def hold(self, key: str, file_id: str, amount: float) -> None:
        """Set money aside for a line of a batch, in place of what it had."""
        self.held += amount - self.lines.get((key, file_id), 0.0)
        self.lines[key, file_id] = amount

    def ceiling(self, request: Request, n: int, batch: bool = False) -> float:
        """The most that one call for `n` completions can cost."""
        limit = max(request.max_tokens, self.raised_limit)
        return self.most(request.most_tokens() + self.hidden_tokens, n * limit, batch)

    def most(self, prompt: int, completion: int, batch: bool) -> float:
        """The most that so many tokens can cost. Some providers charge extra for a prompt that they cache."""
        if self.price is None:
            return 0.0
        return max(self.price(prompt, completion, batch, 0, written) for written in (0, prompt))

    def allows(self, amount: float) -> bool:
        return self.budget is None or self.spent + self.doubtful + amount <= self.budget

    def __str__(self) -> str:
        if self.price is None:
            return "cost unknown"
        doubt = f" (and up to {dollars(self.doubtful)} more that the server did not report)"
        return f"{dollars(self.spent)} spent{doubt if self.doubtful else ''}"


def dollars(amount: float | None) -> str:
    """An amount, with enough places that a small one does not look like nothing.

    >>> dollars(1234.5), dollars(0.25), dollars(0.000042), dollars(0), dollars(None)
    ('$1,234.50', '$0.25', '$0.000042', '$0.00', 'unknown')
    """
    if amount is None:
        return "unknown"
    return f"${amount:,.{max(2, 1 - math.floor(math.log10(amount))) if amount > 0 else 2}f}"
