"""Finding the server and the key, and keeping the key to ourselves."""

import pytest

from tests.llm.server import Server, asked, error
from workbench.llm.endpoint import ANTHROPIC, OPENAI, find_endpoint
from workbench.llm.protocol import make_body
from workbench.llm.request import Request
from workbench.messages import InputError

KEY = "sk-test-0123456789"


@pytest.fixture
def by_variables(judging):
    """The command with no --base_url."""
    at = judging.arguments.index("--base_url")
    del judging.arguments[at : at + 2]
    judging.pairs(1)
    return judging


def test_the_server_in_dotenv_gets_its_own_key_before_the_environments(by_variables, server, write, monkeypatch):
    write(".env", f"OPENAI_API_BASE={server.url}/", "OPENAI_API_KEY=from-file", "OPENAI_API_TYPE=openai")
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    by_variables()
    write(".env", f"OPENAI_API_BASE={server.url}/")
    by_variables("--model", "m2")
    assert [call["headers"]["Authorization"] for call in server.calls] == ["Bearer from-file", f"Bearer {KEY}"]


@pytest.mark.parametrize(
    ("lines", "path"),
    [
        (
            ["OPENAI_API_TYPE=azure", "OPENAI_API_BASE={}", "OPENAI_API_VERSION=2024-10-21", f"OPENAI_API_KEY={KEY}"],
            "/openai/deployments/m1/chat/completions?api-version=2024-10-21",
        ),
        (["AZURE_OPENAI_ENDPOINT={}/", f"AZURE_OPENAI_API_KEY={KEY}"], "/openai/v1/chat/completions"),
    ],
)
def test_azure(by_variables, server, write, lines, path):
    write(".env", *(line.format(server.root) for line in lines))
    assert by_variables().code == 0
    (call,) = server.calls
    assert call["path"] == path and KEY in call["headers"].get("api-key", call["headers"].get("Authorization"))
    assert server.bodies[0]["max_completion_tokens"] == 500


def test_claude_goes_to_anthropic_with_its_own_key(by_variables, server, write):
    write(".env", "OPENAI_API_KEY=other", f"ANTHROPIC_API_KEY={KEY}", f"ANTHROPIC_BASE_URL={server.root}")
    assert by_variables("--model", "claude-sonnet-4-5").code == 0
    assert server.calls[0]["headers"]["Authorization"] == f"Bearer {KEY}"


def test_no_key_is_needed_for_a_dry_run(by_variables):
    outcome = by_variables("--model", "gpt-4o-mini", "--dry-run")
    assert outcome.code == 0 and "$" in outcome.out


def test_a_key_that_the_server_echoes_reaches_no_file_and_no_message(judging, server, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    server.reply = lambda body: [f"{KEY} Grade: [[1]]", f"no verdict for {KEY}", error(400, f"Not for {KEY}")][
        asked(body)
    ]
    judging.pairs(3)
    outcome = judging("--base_url", f"{server.url}?code={KEY}")
    assert all(
        "[key]" in text
        for text in map("".join, zip(*map(judging.column, ("reasoning", "error", "reply")), strict=True))
    )
    assert server.calls[0]["path"].endswith(f"?code={KEY}")
    assert KEY not in outcome.err + outcome.out
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_hosted_services_are_known_and_get_only_their_own_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    claude, gpt = find_endpoint("claude-sonnet-4-5"), find_endpoint("gpt-4o")
    assert (claude.url, claude.key, gpt.url, gpt.key) == (ANTHROPIC, None, OPENAI, KEY)
    assert make_body(Request([], 9), 1, 9, gpt, ())["max_completion_tokens"] == 9
    assert KEY not in repr(gpt)
    with pytest.raises(InputError, match="Set ANTHROPIC_API_KEY"):
        claude.connect(1)


@pytest.mark.parametrize("url", ["localhost:8000/v1", "http://", "http://host:port/v1", "http://me:secret@127.0.0.1"])
def test_an_unusable_address_is_refused_without_being_repeated(url):
    with pytest.raises(InputError, match="address") as raised:
        find_endpoint("m", base_url=url)
    assert "secret" not in str(raised.value)


AZURE = "https://mine.openai.azure.com"
OTHER = "https://gateway.example/v1"


@pytest.mark.parametrize(
    ("model", "base_url", "variables", "key"),
    [
        ("m", OTHER, {}, None),
        ("claude-x", OTHER, {}, None),
        ("m", "http://api.openai.com/v1", {}, None),
        ("m", "https://api.openai.com.example/v1", {}, None),
        ("m", "http://mine.openai.azure.com", {}, None),
        ("m", "https://api.openai.com", {}, "OPENAI"),
        ("m", "https://eu.api.openai.com/v1", {}, "OPENAI"),
        ("m", ANTHROPIC, {}, "ANTHROPIC"),
        ("m", AZURE, {}, "AZURE_OPENAI"),
        ("m", AZURE, {"AZURE_OPENAI_API_KEY": ""}, None),
        ("m", AZURE, {"AZURE_OPENAI_API_KEY": "", "OPENAI_API_TYPE": "azure"}, "OPENAI"),
        ("m", "https://gateway.example", {"OPENAI_API_TYPE": "azure", "AZURE_OPENAI_ENDPOINT": AZURE}, None),
        ("m", None, {"OPENAI_BASE_URL": OTHER}, "OPENAI"),
        ("m", OTHER, {"OPENAI_BASE_URL": "https://GATEWAY.example/v1/"}, "OPENAI"),
        ("m", OTHER, {"OPENAI_BASE_URL": "https://gateway.example:8443/v1"}, None),
        ("m", "http://gateway.example/v1", {"OPENAI_BASE_URL": OTHER}, None),
        ("claude-x", OTHER, {"ANTHROPIC_BASE_URL": "https://gateway.example"}, "ANTHROPIC"),
        ("claude-x", None, {"ANTHROPIC_BASE_URL": OTHER, "ANTHROPIC_API_KEY": ""}, None),
    ],
)
def test_a_key_goes_only_to_its_provider_or_to_the_address_beside_it(monkeypatch, model, base_url, variables, key):
    """Nothing is sent: this looks at what would be."""
    own = {f"{name}_API_KEY": name for name in ("OPENAI", "ANTHROPIC", "AZURE_OPENAI")}
    for name, value in (own | variables).items():
        monkeypatch.setenv(name, value)
    assert find_endpoint(model, base_url).key == key
    assert find_endpoint(model, base_url, api_key="named").key == "named"


def test_another_server_gets_no_key_and_its_401_says_how_to_give_one(judging, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.reply = lambda body: error(401, "No")
    judging.pairs(1)
    outcome = judging()
    assert outcome.code == 2 and "OPENAI_BASE_URL" in outcome.err and "api_key=" in outcome.err
    assert KEY not in str(dict(server.calls[0]["headers"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_loopback_is_not_asked_through_a_proxy(judging, server, monkeypatch, host):
    judging.pairs(1)
    with Server() as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.root)
        assert judging("--base_url", server.url.replace("127.0.0.1", host)).code == 0
    assert (len(server.bodies), proxy.bodies) == (1, [])
