"""The same suite on tantivy, and on real Solr and OpenSearch servers."""

import json
import shutil

import httpx2
import pytest

import workbench as wb
from tests.search.loopback import serving
from tests.search.made_up import AWKWARD, make_suite
from workbench.search.engines import opensearch
from workbench.search.engines.http import SearchOptions

SERVERS = ["solr", "opensearch"]


def indexes(engine, url):
    if engine == "opensearch":
        return sorted(httpx2.get(f"{url}/_aliases", timeout=60).json())
    replies = [httpx2.get(f"{url}/admin/{kind}?action=LIST", timeout=60).json() for kind in ("collections", "configs")]
    return sorted(replies[0]["collections"] + replies[1]["configSets"])


@pytest.mark.parametrize("engine", ["tantivy", *SERVERS])
def test_a_suite_of_two_versions(engine, server_url, write, cli):
    url = None if engine == "tantivy" else server_url(engine)
    before = url and indexes(engine, url)
    arguments = ["--engine", engine, *(["--url", url] if url else []), "-m", "AP", "--format", "json"]
    done = cli("search", make_suite(write, engine), *arguments, "--fail-on-drop")
    assert done.code == 0, done.err
    values = {(r["query_id"] or r["query_group"], r["system"]): (r["value"], r["change"]) for r in json.loads(done.out)}
    assert (values["Wood/Trees/trees", "v1"], values["Wood/Trees/trees", "v2"]) == ((0, None), (1, 1))
    assert (values[None, "v1"], values[None, "v2"]) == ((0.75, None), (1, 0.25))
    # The second filters on a field whose whole value is the query, so one changed character would find nothing.
    assert values[f"Wood/Timber/{AWKWARD}", "v1"][0] == values[f"Wood/Timber/{AWKWARD} #2", "v1"][0] == 1
    assert before == (url and indexes(engine, url))


@pytest.fixture(scope="module", params=SERVERS)
def existing(request, server_url):
    """An engine and its address, with an index `trees` that is not the workbench's."""
    engine, url = request.param, server_url(request.param)
    documents = [{"id": "elm", "name": "tree"}, {"id": "ash", "name": "ash tree"}]
    with httpx2.Client(base_url=url, timeout=120) as client:
        if engine == "solr":
            client.post("/admin/collections?action=CREATE&name=trees&numShards=1").raise_for_status()
            client.post("/trees/update?commit=true", json=[{"id": d["id"], "name_t": d["name"]} for d in documents])
        else:
            for document in documents:
                client.put(f"/trees/_doc/{document['id']}?refresh=true", json=document).raise_for_status()
        yield engine, url
        if engine == "solr":
            client.post("/admin/collections?action=DELETE&name=trees")
        else:
            client.delete("/trees")


def on_existing(write, engine):
    """A suite whose two versions both name the existing index."""
    ratings = make_suite(write, engine)
    shutil.rmtree(ratings.parent.parent / "configuration_sets")
    for version in ("v1", "v2"):
        name, key = ("solr-settings.json", "collectionName") if engine == "solr" else ("index-settings.json", "index")
        write(f"suite/configuration_sets/{version}/{name}", json.dumps({key: "trees"}))
    if engine == "solr":
        write("suite/templates/words.json", '{"q": "$query", "df": "name_t"}')
        write("suite/templates/exact.json", """{"q": "{!lucene df=name_t v='$query'}"}""")
    return ratings


def relay(url, call):
    headers = {"Content-Type": call.headers.get("Content-Type", "text/plain")}
    root = url.removesuffix("/solr")
    reply = httpx2.request(call.method, root + call.target, content=call.body, headers=headers, timeout=60)
    return reply.status_code, reply.text


def test_an_existing_index_is_only_searched(existing, write):
    engine, url = existing
    with serving(lambda call: relay(url, call)) as between:
        results = wb.search.run(on_existing(write, engine), engine=engine, url=between.url, timeout=60)
    assert results.failures.is_empty()
    hits = results.runs.filter(system="v2", query_id="Wood/Trees/tree").select("doc_id", "passage")
    assert hits.rows() == [("elm", "tree"), ("ash", "ash tree")]
    assert {call.path for call in between.calls} == {"/solr/trees/select" if engine == "solr" else "/trees/_search"}


def test_an_index_of_the_same_name_outlives_a_run_that_makes_its_own(existing, write):
    engine, url = existing
    results = wb.search.run(make_suite(write, engine), engine=engine, url=url, versions=["v1"], timeout=60)
    assert set(results.runs["doc_id"]) == {"elm", "yew", "007"}
    after = wb.search.run(on_existing(write, engine), engine=engine, url=url, timeout=60)
    assert set(after.runs["doc_id"]) == {"elm", "ash"}


def test_an_engine_that_stops_mid_run(existing, write, cli):
    engine, url = existing

    def until_stopped(call):
        if len(between.calls) == 3:
            between.stop()
        return relay(url, call)

    with serving(until_stopped) as between:
        arguments = ["--engine", engine, "--url", between.url, "--parallel", 1, "-m", "RR", "--format", "json"]
        done = cli("search", on_existing(write, engine), *arguments)
    assert done.code == 2
    assert "6 of 8 searches failed" in done.err and f"no answer from {between.url}" in done.err
    rows = [(row["value"], row["failed"]) for row in json.loads(done.out) if row["query_id"]]
    assert rows == [(1, 0), (None, 1), (0, 0), *[(None, 1)] * 5]


def test_a_search_that_the_server_refuses_is_failed_with_its_reason(existing, write):
    engine, url = existing
    ratings = on_existing(write, engine)
    write("suite/templates/exact.json", '{"q": "nowhere:$query"}' if engine == "solr" else '{"query": {"nowhere": {}}}')
    results = wb.search.run(ratings, engine=engine, url=url, measures="RR", timeout=60)
    assert results.failures["error"].str.contains("answered 400: .*nowhere").to_list() == [True, True]
    assert results.scores["value"].null_count() == 2


@pytest.mark.parametrize("engine, folder", [("tantivy", "solr"), ("solr", "solr"), ("opensearch", "elasticsearch")])
def test_rre_s_own_examples_run_on_their_corpus(engine, folder, datasets, server_url):
    url = None if engine == "tantivy" else server_url(engine)
    results = wb.search.run(datasets / "rre" / folder, engine=engine, url=url, measures="RR", timeout=60)
    assert set(results.scores["value"]) == {1}
    jazz = results.queries.filter(query="jazz")["query_id"].item()
    assert results.runs.filter(query_id=jazz)["doc_id"].to_list() == ["1"]


def test_a_query_string_gets_no_angle_bracket_that_would_start_a_range():
    def sent(template):
        query = wb.search.Query("", {"$query": "size >=5 <b>"}, json.dumps({"query_string": {"query": template}}))
        return opensearch.request(query, SearchOptions())["query_string"]["query"]

    assert (sent("$query"), sent('"$query"')) == ("size  \\=5  b ", '"size >=5 <b>"')
