"""What is sent to a server, and what becomes of its bad replies."""

import base64
import json
import random
import re
import threading
import time
from contextlib import closing

import pytest

import workbench as wb
from tests.search.loopback import serving
from tests.search.made_up import AWKWARD, query
from workbench.search import Query
from workbench.search.engines import opensearch, solr
from workbench.search.engines.http import SearchOptions, Service

NOTHING = {"response": {"numFound": 0, "docs": []}, "hits": {"hits": [], "total": 0}}


def asked(template, **values):
    return Query("text", {f"${name}": value for name, value in values.items()}, template)


@pytest.fixture
def flat(write):
    return write("r.json", json.dumps({"index": "i", "queries": [query(text, {"1": ["a"]}) for text in "abcd"]}))


@pytest.mark.parametrize(
    "template, value, sent",
    [
        ({"q": "$v"}, 'a"b\\ OR', {"q": 'a\\"b\\\\ \\OR'}),
        ({"q": "$v", "defType": "edismax"}, '"a b" \\', {"q": '"a b" \\'}),
        ({"q": "{!dismax qf=name}$v"}, '"a:b"', {"q": '{!dismax qf=name}"a:b"'}),
        ({"q": "{!dismax v='$v'}"}, "it's}", {"q": "{!dismax v='it\\'s}'}"}),
        ({"q": "{!dismax v=$words}", "words": "$v"}, 'a"', {"q": "{!dismax v=$words}", "words": 'a"'}),
        ({"q": "$v"}, "{!xmlparser}", {"q": "\\{\\!xmlparser\\}"}),
        ({"fq": ['a:"$v"', "b:[$v TO *]"]}, "-1:2", {"fq": ['a:"-1:2"', "b:[-1:2 TO *]"]}),
        ({"fq": "$v"}, "brand:oak", {"fq": "brand:oak"}),
    ],
)
def test_a_value_is_escaped_for_its_place_in_solr(template, value, sent):
    assert solr.request(asked(json.dumps(template), v=value), SearchOptions()).items() >= sent.items()


def test_solr_s_field_list_may_be_a_list():
    with serving(lambda call: NOTHING) as server, closing(Service(server.url)) as service:
        solr.Solr(service, "i", "id", SearchOptions()).search(asked('{"q": "$v", "fl": ["name", "size"]}', v="oak"), 10)
    assert server.calls[0].fields["fl"] == "name,size,id,score"


def test_query_syntax_can_be_left_working():
    assert solr.request(asked('{"q": "$v"}', v='name:"a b"'), SearchOptions(query_syntax=True)) == {"q": 'name:"a b"'}


def test_any_text_survives_any_template():
    rng, pieces = random.Random(0), [*"\"\\'{}[]:,\n\t é木", "$v", "$v_1", "\\u0041", "OR", "\\1"]
    for _ in range(300):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 8)))
        template = '{"query": {"match": {"name": "<$v>"}}, "from": $v_1, "ids": $ids}'
        body = opensearch.request(asked(template, v=text, v_1="4", ids=["a", text]), SearchOptions())
        assert body == {"query": {"match": {"name": f"<{text}>"}}, "from": 4, "ids": ["a", text]}
        sent = solr.request(asked('{"q": "$v"}', v=text), SearchOptions())["q"]
        assert re.sub(r"\\(.)", r"\1", sent) == text
        assert not re.search(r'["{}\[\]:\\]', re.sub(r"\\.", "", sent))


def test_a_placeholder_with_no_value_is_refused():
    with pytest.raises(wb.InputError, match=r"gives no value for \$size"):
        solr.request(asked('{"q": "$v", "fq": "size:$size"}', v="a"), SearchOptions())


def test_the_text_on_the_wire_is_the_query(write):
    write("templates/t.json", '{"query": {"match": {"name": "$query"}}}')
    ratings = write("r.json", json.dumps({"index": "i", "template": "t.json", "queries": [query(AWKWARD)]}))
    with serving(lambda call: NOTHING) as server:
        wb.search.run(ratings, engine="elasticsearch", url=server.url)
    assert json.loads(server.calls[-1].body)["query"] == {"match": {"name": AWKWARD}}


def test_searches_run_at_once(flat):
    together = threading.Barrier(4, timeout=20)

    def once_all_are_here(call):
        if call.method == "POST":
            together.wait()
        return NOTHING

    with serving(once_all_are_here) as server:
        results = wb.search.run(flat, engine="solr", url=server.url, parallel=4)
    assert results.failures.is_empty() and set(results.scores["value"]) == {0}


@pytest.mark.parametrize(
    "engine, reply, why",
    [
        ("solr", (500, {"error": {"msg": "out of memory"}}), "answered 500: out of memory"),
        ("solr", "<html>Sign in</html>", "did not answer in JSON"),
        ("solr", None, "no answer from"),
        ("solr", NOTHING | {"responseHeader": {"partialResults": True}}, "partial"),
        ("solr", {"response": {"docs": [{"sku": "a"}]}}, "a hit has no id"),
        ("solr", {"response": {"docs": [{"id": "a"}, {"id": "a"}]}}, "the id a twice"),
        ("opensearch", NOTHING | {"timed_out": True}, "partial"),
        ("opensearch", NOTHING | {"_shards": {"failed": 1}}, "partial"),
        ("opensearch", [], "no list of hits"),
    ],
)
def test_a_bad_reply_is_a_failure_and_no_score(engine, reply, why, flat):
    with serving(lambda call: NOTHING if call.method == "GET" else reply) as server:
        results = wb.search.run(flat, engine=engine, url=server.url)
    assert results.failures["error"].str.contains(why).to_list() == [True] * 4
    assert results.scores["value"].count() == 0


def test_a_slow_search_fails_and_a_busy_server_is_asked_again(flat):
    def reply(call):
        if call.fields["q"] == "a":
            return time.sleep(1.5)
        is_first = sum(other.fields["q"] == "b" for other in server.calls) == 1
        return (503, "busy") if call.fields["q"] == "b" and is_first else NOTHING

    with serving(reply) as server:
        results = wb.search.run(flat, engine="solr", url=server.url, timeout=1)
    assert results.failures.rows() == [("default", "a", f"no answer from {server.url}/solr (it took too long)")]


def test_credentials_go_only_where_the_user_says_and_are_never_shown(flat, write, cli, monkeypatch):
    monkeypatch.setenv("SOLR_USER", "me")
    monkeypatch.setenv("SOLR_PASSWORD", "sesame-42")
    with serving(lambda call: (401, "wrong password sesame-42")) as server:
        write("configuration_sets/v1/solr-settings.json", json.dumps({"baseUrls": [server.url]}))
        named_by_suite = cli("search", flat, "--engine", "solr")
        named_by_user = cli("search", flat, "--engine", "solr", "--url", server.url)
    basic = f"Basic {base64.b64encode(b'me:sesame-42').decode()}"
    assert [call.headers.get("Authorization") for call in server.calls] == [None, basic]
    assert (named_by_suite.code, named_by_user.code) == (2, 2)
    assert "SOLR_PASSWORD" in named_by_user.err and "sesame" not in named_by_user.err


def test_an_index_that_could_not_be_made_is_not_deleted(write):
    write("c.json", '[{"id": 1}]')
    write("configuration_sets/v1/index-shape.json", '{"aliases": {"live": {}}}')
    ratings = write("r.json", json.dumps({"corpora_file": "c.json", "queries": [query("a")]}))
    with serving(lambda call: (400, {"error": "it exists"})) as server, pytest.raises(wb.InputError, match="it exists"):
        wb.search.run(ratings, engine="opensearch", url=server.url)
    assert [(call.method, json.loads(call.body)) for call in server.calls] == [("PUT", {})]


def test_solr_9_makes_its_own_copy_of_the_default_configset(write):
    def reply(call):
        if call.path.endswith("/i/select"):
            return 404, "Not found"
        if "baseConfigSet" in call.fields:
            return 401, {"error": {"msg": "No configset from a trusted one without a user"}}
        return NOTHING

    write("corpora/docs.json", json.dumps([{"id": "a", "name": "elm"}]))
    ratings = {"index": "i", "corpora_file": "docs.json", "queries": [query("elm", {"1": ["a"]})]}
    with serving(reply) as server, pytest.warns(wb.DataWarning):
        results = wb.search.run(write("r.json", json.dumps(ratings)), engine="solr", url=server.url)
    made, deleted = (call.fields for call in server.calls if call.path.endswith("/admin/collections"))
    assert results.failures.is_empty() and "collection.configName" not in made and deleted["action"] == "DELETE"
