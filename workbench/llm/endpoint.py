"""Which server a model is on and which key opens it, from the arguments, the environment and `.env`."""

import os
import re
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

import httpx2
from dotenv import dotenv_values

from workbench.messages import InputError
from workbench.project import project_root

if TYPE_CHECKING:
    import openai

OPENAI = "https://api.openai.com/v1"
ANTHROPIC = "https://api.anthropic.com/v1"
_AZURE = r"[\w.-]+\.(openai|cognitiveservices|services\.ai)\.azure\.com"
# Where each key may go: to its provider's hosts over https, or to the address that one of these variables holds.
_KEYS = {
    "OPENAI_API_KEY": (r"(\w+\.)?api\.openai\.com", "OPENAI_BASE_URL", "OPENAI_API_BASE"),
    "ANTHROPIC_API_KEY": (r"api\.anthropic\.com", "ANTHROPIC_BASE_URL"),
    "AZURE_OPENAI_API_KEY": (_AZURE, "AZURE_OPENAI_ENDPOINT"),
}
# The settings that a provider accepts and may do nothing with, by a pattern for "URL MODEL". They are from Anthropic's
# page on the OpenAI SDK, DeepSeek's on its thinking mode, and OpenRouter's API reference, which says that whatever a
# model does not support is ignored.
_IGNORED = {
    r"anthropic\.com| claude": "reasoning_effort seed presence_penalty frequency_penalty logit_bias service_tier",
    r"deepseek\.com| deepseek-reasoner": "temperature top_p presence_penalty frequency_penalty",
    r"openrouter\.ai": "temperature top_p top_k seed presence_penalty frequency_penalty logit_bias",
}


@dataclass(frozen=True)
class Endpoint:
    """A model on a server. `url` holds no secret, so it may be stored. `api_version` marks Azure's dated API."""

    model: str
    url: str
    key: str | None = field(repr=False)
    key_name: str
    azure: bool
    api_version: str | None
    query: dict[str, str] = field(repr=False)

    @property
    def lacks_key(self) -> bool:
        """Whether this is a hosted service, and we have no key for it."""
        return not self.key and (self.azure or self.url in (OPENAI, ANTHROPIC))

    @property
    def key_advice(self) -> str:
        """What to do about a key that is wrong or missing."""
        if self.key:
            return f"It refused {self.key_name}. Check the API key"
        return (
            f"Set {self.key_name} in the environment or in .env. That key goes only to its own provider, or to the "
            f"address in {_KEYS[self.key_name][1]}. In Python, api_key= names a key for any server"
        )

    def may_ignore(self, setting: str) -> bool:
        """Whether the provider's documentation says that this setting can have no effect."""
        return any(
            setting in _IGNORED[pattern].split()
            for pattern in _IGNORED
            if re.search(pattern, f"{self.url} {self.model}")
        )

    def connect(self, timeout: float) -> "openai.AsyncOpenAI":
        """An SDK client that does not retry: each try has to be counted against the budget."""
        import openai

        if self.lacks_key:
            raise InputError(f"There is no key for {self.url}. {self.key_advice}.")
        options: dict[str, Any] = {
            "base_url": self.url,
            "api_key": self.key or "none",
            "default_query": self.query,
            "max_retries": 0,
            "timeout": timeout,
            "http_client": openai.DefaultAioHttpClient(mounts=without_proxy(self.url)),
        }
        if self.api_version:
            return openai.AsyncAzureOpenAI(api_version=self.api_version, **options)
        return openai.AsyncOpenAI(**options)

    def redact(self, text: str) -> str:
        """Text from the server, less any secret that it echoes. A plain word is a placeholder, not a secret."""
        for secret in (self.key or "", *self.query.values()):
            if len(secret) >= 8 and not secret.isalpha():
                text = text.replace(secret, "[key]")
        return text


def find_endpoint(model: str, base_url: str | None = None, api_key: str | None = None) -> Endpoint:
    """Arguments beat the environment, which beats `.env` in the working folder, then in the project's."""
    env = _read_variables()
    address, declared_azure = _choose_address(model, base_url, env)
    names = ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"] if model.startswith("claude") else list(_KEYS)
    # The address gets one spelling, and its query is kept apart, since a query can hold a key.
    parts = check_url(address.strip())
    origin = _origin(parts.geturl())
    query = dict(parse_qsl(parts.query))
    url = origin + parts.path.rstrip("/").removesuffix("/chat/completions")
    if f"{url}/v1" in (OPENAI, ANTHROPIC):
        url += "/v1"
    version = None
    if azure := bool(re.fullmatch(_AZURE, parts.hostname or "") or (declared_azure and not url.endswith("/v1"))):
        version = query.pop("api-version", None) or env.get("OPENAI_API_VERSION")
        version = None if url.endswith("/v1") else version
        url = re.sub(r"/openai(/v1|/deployments/.*)?$", "", url) + ("/openai" if version else "/openai/v1")
        names = ["AZURE_OPENAI_API_KEY", "OPENAI_API_KEY"]
    allowed = [name for name in names if _may_receive(origin, env, *_KEYS[name])]
    if allowed and azure and declared_azure:
        allowed = names  # With OPENAI_API_TYPE=azure, both sets of variables are Azure's.
    name = next((name for name in allowed if name in env), [*allowed, "OPENAI_API_KEY"][0])
    key = (api_key or (env.get(name, "") if allowed else "")).strip()
    name = "the key given" if key and api_key else name
    if not (key.isascii() and key.isprintable()):
        raise InputError(f"There is a line break or a character outside ASCII in {name}.")
    return Endpoint(model, url, key or None, name, azure, version, query)


def check_url(address: str) -> SplitResult:
    """The parts of a server's address. A message never repeats the address, which may hold a secret."""
    try:
        parts = urlsplit(address)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        httpx2.URL(address)
    except (ValueError, httpx2.InvalidURL):
        usable = False
    if not usable:
        raise InputError("The server's address must be a URL that starts with http:// or https://.")
    if "@" in parts.netloc:
        raise InputError("The server's address holds a user name. Keys and passwords come from the environment.")
    return parts


def without_proxy(url: str) -> dict[str, None]:
    """The `mounts` of an HTTP client that keep requests to this machine away from HTTP_PROXY."""
    return {_origin(url): None} if re.match(r"(?i)\w+://(localhost|127[\d.]+|0\.0\.0\.0|\[::1\])([:/]|$)", url) else {}


def _choose_address(model: str, given: str | None, env: dict[str, str]) -> tuple[str, bool]:
    """The server's address, and whether the variables say that it is Azure's."""
    openai_address = env.get("OPENAI_BASE_URL") or env.get("OPENAI_API_BASE")
    declared_azure = env.get("OPENAI_API_TYPE", "").lower() == "azure"
    if given:
        return given, declared_azure
    if model.startswith("claude") and ("ANTHROPIC_API_KEY" in env or not openai_address):
        return env.get("ANTHROPIC_BASE_URL", ANTHROPIC).rstrip("/").removesuffix("/v1") + "/v1", False
    if "AZURE_OPENAI_ENDPOINT" in env and (declared_azure or not (openai_address or "OPENAI_API_KEY" in env)):
        return env["AZURE_OPENAI_ENDPOINT"], True
    if declared_azure and not openai_address:
        raise InputError("OPENAI_API_TYPE is azure, so set AZURE_OPENAI_ENDPOINT or OPENAI_API_BASE too.")
    return openai_address or OPENAI, declared_azure


def _origin(address: str) -> str:
    """The scheme, host and port."""
    return re.split(r"(?<![:/])[/?#]", address.strip().lower())[0]


def _may_receive(origin: str, env: dict[str, str], hosts: str, *variables: str) -> bool:
    return bool(re.fullmatch(f"https://{hosts}", origin)) or origin in [_origin(env.get(v, "")) for v in variables]


def _read_variables() -> dict[str, str]:
    sources: list[Any] = []
    for path in (project_root() / ".env", Path(".env")):
        try:
            sources.append(dotenv_values(path, encoding="utf-8-sig"))
        except (OSError, UnicodeDecodeError):
            raise InputError(f"{path}: cannot be read as UTF-8 text.") from None
    sources.append(os.environ)
    env = {name: value for source in sources for name, value in source.items() if value}
    # Take the key from the same source as the address, so that a project's own server does not get the shell's key.
    for source, (name, (_, *addresses)) in product(sources, _KEYS.items()):
        if any(source.get(variable) == env[variable] for variable in addresses if variable in env) and (
            key := source.get(name)
        ):
            env[name] = key
    return env
