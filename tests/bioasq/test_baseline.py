"""The BioASQ baseline. PubMed, MeSH and the SPARQL endpoint are loopback servers that follow their documentation."""

import json
import re
import time

import pytest

import workbench as wb
from tests.llm.server import Server
from tests.search.loopback import serving
from workbench.bioasq.baseline.services import PubMed
from workbench.search import Query

PUBMED = "http://www.ncbi.nlm.nih.gov/pubmed/"
QUESTIONS = [
    {"id": "list", "type": "list", "body": "Which drugs thin the blood?"},
    {"id": "factoid", "type": "factoid", "body": 'What treats "heart failure"?'},
    {"id": "yesno", "type": "yesno", "body": "Does heparin thicken blood?"},
    {"id": "summary", "type": "summary", "body": "Describe heparin."},
]
ARTICLES = [
    {"pmid": 11, "title": "Warfarin thins blood", "abstract": "Cats purr. Drugs like heparin and warfarin thin blood."},
    {"pmid": 22, "title": "Digoxin in heart failure", "abstract": "Digoxin treats heart failure."},
]
XML = """<?xml version="1.0" ?><PubmedArticleSet>
<PubmedArticle><MedlineCitation><PMID Version="1">11</PMID><Article><ArticleTitle>On <i>heparin</i></ArticleTitle>
<Abstract><AbstractText Label="AIM">Cats purr.</AbstractText><AbstractText Label="RESULTS">Blood &amp; heparin.
</AbstractText></Abstract></Article></MedlineCitation></PubmedArticle>
<PubmedBookArticle><BookDocument><PMID>22</PMID><ArticleTitle>Heart failure</ArticleTitle></BookDocument>
</PubmedBookArticle></PubmedArticleSet>"""


@pytest.fixture
def baseline(write, cli, tmp_path):
    """Run the command on QUESTIONS. Gives its outcome, and the entries by id."""
    questions, output = write("questions.json", json.dumps({"questions": QUESTIONS})), tmp_path / "out.json"

    def run(*more):
        done = cli("bioasq", "run", questions, "--output", output, "--history", tmp_path / "cache.sqlite", *more)
        return done, output.exists() and {q["id"]: q for q in json.loads(output.read_text())["questions"]}

    return run


@pytest.fixture
def local(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return "--corpus", write("articles.jsonl", *map(json.dumps, ARTICLES))


def eutils(call):
    if call.path == "/efetch.fcgi":
        return XML
    ids = ["22"] if " AND " in call.fields["term"] else ["11", "22"]
    return {"header": {"type": "esearch"}, "esearchresult": {"count": str(len(ids)), "idlist": ids}}


def test_the_sample_data_scores_above_zero_from_a_corpus_of_its_snippets(datasets, cli, write, tmp_path):
    gold, output = datasets / "bioasq/gold/BioASQ-SampleData1B.json", tmp_path / "baseline.json"
    bare = [{key: q[key] for key in ("id", "type", "body")} for q in json.loads(gold.read_text())["questions"]]
    questions = write("questions.json", json.dumps({"questions": bare}))
    assert cli("bioasq", "run", questions, "--corpus", gold, "--no-llm", "--output", output).code == 0
    entries = json.loads(output.read_text())["questions"]
    assert len(entries) == 29 and all(0 < len(q[kind]) <= 10 for q in entries for kind in ("documents", "snippets"))
    scored = cli("bioasq", "score", gold, output, "--format", "json")
    values = {(row["kind"], row["measure"]): row["value"] for row in json.loads(scored.out)}
    assert values["documents", "map"] > 0 and values["list", "f1"] > 0


def test_with_no_key_answers_are_the_frequent_terms(baseline, local):
    done, entries = baseline(*local)
    assert done.code == 0 and "OPENAI_API_KEY is not set" in done.err
    assert entries["list"]["documents"] == [f"{PUBMED}11"]
    assert (entries["list"]["exact_answer"][0], entries["factoid"]["exact_answer"]) == (["warfarin"], [["Digoxin"]])
    assert entries["yesno"]["exact_answer"] == "yes" and "exact_answer" not in entries["summary"]
    (snippet,) = entries["summary"]["snippets"]
    span = ARTICLES[0][snippet["beginSection"]][snippet["offsetInBeginSection"] : snippet["offsetInEndSection"]]
    assert span == snippet["text"] == "Drugs like heparin and warfarin thin blood."


def test_a_model_answers_from_the_snippets_and_a_bad_reply_is_no_answer(baseline, local):
    exact = {"Which": ["heparin", "Warfarin", "warfarin"], "What": "not a list", "Does": "No."}

    def reply(body):
        material = json.loads(body["messages"][-1]["content"])
        answer = {"ideal_answer": material["excerpts"][0], "exact_answer": exact.get(material["question"].split()[0])}
        return f"```json\n{json.dumps(answer)}\n```"

    with Server() as server:
        server.reply = reply
        done, entries = baseline(*local, "--base_url", server.url, "--model", "m")
    assert done.code == 1 and "1 question failed" in done.err
    assert (entries["list"]["exact_answer"], entries["yesno"]["exact_answer"]) == ([["heparin"], ["warfarin"]], "no")
    assert entries["summary"]["ideal_answer"] == entries["summary"]["snippets"][0]["text"]
    assert "exact_answer" not in entries["factoid"] and entries["factoid"]["documents"]


def test_phase_b_answers_from_the_given_snippets(write, cli, tmp_path):
    span = {"document": f"{PUBMED}1", "beginSection": "title", "endSection": "title", "offsetInBeginSection": 0}
    given = QUESTIONS[1] | {"snippets": [span | {"offsetInEndSection": 7, "text": "Digoxin"}]}
    questions, output = write("b.json", json.dumps({"questions": [given]})), tmp_path / "out.json"
    assert cli("bioasq", "run", questions, "--given-snippets", "--no-llm", "--output", output).code == 0
    (entry,) = json.loads(output.read_text())["questions"]
    assert entry["exact_answer"] == [["Digoxin"]] and "documents" not in entry
    assert cli("bioasq", "run", questions, "--given-snippets", "--no-llm", "--output", questions).code == 2


def test_pubmed_without_a_key_is_asked_at_most_three_times_a_second():
    with serving(eutils) as server:
        engine = PubMed(server.url)
        began = time.monotonic()
        hits = engine.search(Query('Is "heparin" NOT safe[ti]?'), 10).hits
    assert [call.fields.get("term") for call in server.calls] == [
        "heparin AND safe AND ti",
        "heparin OR safe OR ti",
        None,
    ]
    assert server.calls[2].time - began > 2 / 3
    assert [(hit.doc_id, hit.fields["title"]) for hit in hits] == [("22", "Heart failure"), ("11", "On heparin")]
    assert hits[1].fields["abstract"].startswith("AIM: Cats purr. RESULTS: Blood & heparin.")


def test_a_failed_pubmed_search_is_reported_and_left_out(baseline, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "key-0123456789")

    def reply(call):
        if "drugs" in call.fields.get("term", ""):
            return {"esearchresult": {"ERROR": "Backend failed for key-0123456789"}}
        return (429, {"error": "API rate limit exceeded"}) if len(server.calls) == 4 else eutils(call)

    with serving(reply) as server:
        done, entries = baseline("--eutils-url", server.url, "--no-llm")
    assert done.code == 1 and "failed for 1 question (list)" in done.err and "key-0123" not in done.err
    assert list(entries) == ["factoid", "yesno", "summary"]
    assert entries["factoid"]["documents"] == [f"{PUBMED}22", f"{PUBMED}11"]
    assert {(call.fields["db"], call.fields["api_key"]) for call in server.calls} == {("pubmed", "key-0123456789")}


@pytest.mark.parametrize("fault", [(500, "Oops"), {"esearchresult": {"ERROR": "Search Backend failed: timeout"}}])
def test_a_passing_fault_of_pubmed_is_tried_again(fault, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "key")
    with serving(lambda call: fault if len(server.calls) == 1 else eutils(call)) as server:
        assert PubMed(server.url).search(Query("heparin safe"), 10).hits


def test_nothing_is_written_if_pubmed_is_down(baseline, monkeypatch):
    monkeypatch.setenv("NCBI_API_KEY", "key")
    with serving(lambda call: (500, "down")) as server:
        done, entries = baseline("--eutils-url", server.url, "--no-llm")
    assert (done.code, entries) == (2, False) and "answered 500" in done.err


def test_concepts_and_ranked_triples(baseline, local):
    descriptors = {"heart failure": "D006333", "heart": "D006321"}
    facts = [("http://example.org/seenIn", "adults"), ("http://example.org/treatedBy", "digoxin")]

    def reply(call):
        if call.path == "/mesh/lookup/descriptor":
            found = descriptors.get(label := call.fields["label"])
            return [{"resource": f"http://id.nlm.nih.gov/mesh/{found}", "label": label}] if found else []
        labels = re.search(r"VALUES \?label \{(.*?)\}", call.fields["query"])[1]
        if '"Heparin"' in labels:
            return 400, "too costly"
        rows = [("Heart failure", "http://example.org/hf", *fact) for fact in facts if '"Heart failure"@en' in labels]
        names = ["label", "s", "p", "o"]
        bindings = [{n: {"type": "literal", "value": v} for n, v in zip(names, row, strict=True)} for row in rows]
        return {"head": {"vars": names}, "results": {"bindings": bindings}}

    with serving(reply) as server:
        services = ["--mesh-url", f"{server.url}/mesh", "--sparql", f"{server.url}/sparql", "--concept-url", "mesh:{}"]
        done, entries = baseline(*local, "--no-llm", *services)
    assert entries["factoid"]["concepts"] == ["mesh:D006333"]
    assert entries["factoid"]["triples"] == [{"s": "http://example.org/hf", "p": p, "o": o} for p, o in facts[::-1]]
    assert entries["list"]["triples"] == [] and "triples" not in entries["yesno"]
    assert done.code == 1 and "triples failed for 2 questions" in done.err


def test_the_function_writes_what_the_command_does(baseline, write, tmp_path):
    corpus = write("articles.json", json.dumps(ARTICLES))
    assert baseline("--corpus", corpus, "--no-llm")[0].code == 0
    rows = wb.bioasq.run(tmp_path / "questions.json", tmp_path / "own.json", corpus=corpus, model=None)
    assert rows.rows() == [(question["id"], question["type"], "answered", None) for question in QUESTIONS]
    assert (tmp_path / "own.json").read_text() == (tmp_path / "out.json").read_text()


def test_a_forgotten_key_does_not_replace_a_models_answers(baseline, local):
    with Server() as server:
        server.reply = lambda body: '{"ideal_answer": "Paid for.", "exact_answer": "yes"}'
        _, paid = baseline(*local, "--base_url", server.url, "--model", "m")
    done, entries = baseline(*local)
    assert done.code == 2 and "is kept" in done.err and entries == paid
    assert baseline(*local, "--no-llm")[1] != paid
    assert baseline(*local)[0].code == 0


def test_there_is_no_default_model(baseline, local):
    with Server() as server:
        done, _ = baseline(*local, "--base_url", server.url)
    assert done.code == 2 and "Name a model" in done.err and not server.bodies
