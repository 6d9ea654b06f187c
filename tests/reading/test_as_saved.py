"""Every reader gives the clean file's result for the file as people save it."""

import csv
import gzip
import io
import json
import re

import pytest

import workbench as wb
from tests.reading.forms import labels, texts
from tests.reading.samples import SAMPLES, present

TABLES = [name for name, sample in SAMPLES.items() if sample.rows]
ENCODED = {
    "a BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no mark": lambda text: text.encode("utf-16-be"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "blank rows": lambda text: f"\n{text}".replace("\n", "\n  \n").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


def delimited(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(rows)
    return text.getvalue()


def numbers(rows, spell):
    return [[cell if isinstance(cell, str) else spell(cell) for cell in row] for row in rows]


RETYPED = {
    "as it is": lambda rows: rows,
    "decimal commas": lambda rows: numbers(rows, lambda number: str(float(number)).replace(".", ",")),
    "2.0 for 2": lambda rows: numbers(rows, float),
    "empty cells as rows": lambda rows: [one for row in rows for one in ([""] * len(row), row)],
    "a title": lambda rows: [["Trees, second round"], [], *rows],
    "a padded title": lambda rows: [["Trees", *[""] * (len(rows[0]) - 1)], *rows],
    "another header": lambda rows: [[f" {name.replace('_', ' ').upper()} " for name in rows[0]], *rows[1:]],
}


def read(sample, tmp_path, data):
    (tmp_path / sample.name).write_bytes(data)
    return sample.read(tmp_path / sample.name)


@pytest.mark.parametrize("name", SAMPLES)
def test_encodings_and_line_ends(name, tmp_path):
    sample = SAMPLES[name]
    clean = read(sample, tmp_path, sample.text.encode())
    assert clean
    for how, encode in ENCODED.items():
        assert read(sample, tmp_path, encode(sample.text)) == clean, how


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("name", TABLES)
def test_tables_from_a_spreadsheet(name, separator, tmp_path):
    sample = SAMPLES[name]
    clean = read(sample, tmp_path, sample.text.encode())
    assert len(clean) == len(sample.rows) - 1
    for how, retype in RETYPED.items():
        assert read(sample, tmp_path, delimited(retype(sample.rows), separator).encode()) == clean, how


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize("name", present("passages.tsv", "queries.tsv", "pairs.tsv", "corpus.tsv"))
def test_quoted_line_breaks(name, separator, tmp_path):
    sample, text = SAMPLES[name], 'one\n\n"two", three'
    rows = [*sample.rows[:-1], [*sample.rows[-1][:-1], text]]
    found = read(sample, tmp_path, delimited(rows, separator).encode())
    assert len(found) == len(rows) - 1
    assert repr(text) in repr(found[-1])


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.endswith((".json", ".jsonl", ".toml"))])
def test_2_0_for_2_in_json_and_toml(name, tmp_path):
    sample = SAMPLES[name]
    keys = "grade|gain|score|turn|question_id|sku|offsetIn\\w+|version|format|ngram|relevant_from|élm"
    floats = re.sub(rf'\b((?:{keys})(?:": ?| = )\d+)(?![\d.])', r"\1.0", sample.text)
    assert read(sample, tmp_path, floats.encode()) == read(sample, tmp_path, sample.text.encode())


def test_a_repeated_json_key_is_not_lost_in_silence(write):
    with pytest.warns(wb.DataWarning, match="same key twice.*'t1'"):
        assert len(labels(write("a.json", '{"t1": {"elm": 1}, "t1": {"fir": 2}}'))) == 1


def test_texts_with_no_header_stay_rows(write):
    assert texts(write("queries.tsv", "1\tname", "2\ttext")) == [("1", "name"), ("2", "text")]


def test_a_file_of_one_column_is_not_texts(write):
    with pytest.raises(wb.InputError, match="nor texts with ids"):
        texts(write("queries.tsv", "elm", "fir"))


@pytest.mark.parametrize("name", present("labels.jsonl", "nested.json", "studio.json", "corpus.jsonl"))
def test_json_under_a_title_is_not_taken_for_a_table(name, tmp_path):
    with pytest.raises(wb.InputError, match="line 2: JSON starts here"):
        read(SAMPLES[name], tmp_path, f"// exported today\n{SAMPLES[name].text}".encode())


def test_rows_above_the_header_are_not_lost_in_silence(write):
    with pytest.warns(wb.DataWarning, match="passed over 1 full row above the header"):
        assert len(labels(write("a.csv", "Round two", "t1,elm,2", "qid,doc,grade", "t1,fir,0"))) == 1


SCALE = "0=None,1=Partly relevant,2=Top (5)"


@pytest.mark.parametrize("command", ["agree", "pool", "eval", "select", "estimate"])
def test_grades_as_the_scale_s_names(command, write, cli, tmp_path):
    pairs = [(f"t{topic}", f"d{doc}") for topic in range(4) for doc in range(5)]
    run = write("run.txt", *(f"{topic} Q0 {doc} 0 {doc[1:]} tag" for topic, doc in pairs))
    plan = tmp_path / "plan.tsv"

    def outcome(*spelt):
        llm, human = (
            write(
                f"{judge}.csv", "qid;doc;grade", *(f"{q};{d};{spelt[i // step % 3]}" for i, (q, d) in enumerate(pairs))
            )
            for judge, step in (("llm", 1), ("human", 2))
        )
        scored, shown = [llm, run, "-m", "DCG@5", "--scale", SCALE], ["--format", "json"]
        if command in ("select", "estimate"):
            assert cli("select", *scored, "--budget", 12, "--seed", 0, "--output", plan).code == 0
        if command == "select":
            return plan.read_text()
        arguments = {
            "agree": [llm, human, "--scale", SCALE],
            "pool": [llm, "--scale", SCALE],
            "eval": scored,
            "estimate": [*scored, "--plan", plan, "--human", human],
        }
        return json.loads(cli(command, *arguments[command], *shown).out)

    clean = outcome("0", "1", "2")
    assert outcome("none", "PARTLY  relevant", "Top (5)") == clean
    assert outcome("None", "1", "2,0") == clean


@pytest.mark.parametrize(
    "lines",
    [
        ["qid,doc,score", "7.0,0.0,2", "12.0,30.0,1"],
        ["qid;doc;score", "7,0;0,0;2,0", "12,0;30,0;1,0"],
        ['{"qid": 7.0, "doc": 0.0, "score": 2}', '{"qid": 12.0, "doc": 30.0, "score": 1}'],
    ],
)
@pytest.mark.parametrize("read", [wb.read_labels, wb.read_runs])
def test_ids_that_pandas_made_floats(read, lines, write):
    with pytest.warns(wb.DataWarning, match=r"every \w+ ends in .0, so 7.0 is read as 7"):
        assert read(write("a.csv", *lines)).select("query_id", "doc_id").rows() == [("7", "0"), ("12", "30")]


def test_ids_that_only_sometimes_end_in_point_zero_stay(write):
    run = wb.read_runs(write("a.txt", "7.0 Q0 12.0 1 2 tag", "7.0 Q0 12.1 2 1 tag"))
    assert run.select("query_id", "doc_id").rows() == [("7", "12.0"), ("7", "12.1")]
    assert labels(write("b.csv", "qid,doc,grade", "07.0,a,1"))[0][1] == "07.0"


def test_whole_numbers_in_no_order_with_no_header_are_not_guessed_at(write):
    with pytest.raises(wb.InputError, match="could be ranks or scores"):
        wb.read_runs(write("a.tsv", "t1\telm\t2", "t1\tfir\t3", "t1\toak\t1"))


@pytest.mark.parametrize("ranks", [[1, 2, 2, 4], [2, 3, 4, 5], [0, 1, 2, 3]])
def test_ranks_with_ties_or_gaps_and_no_header_are_still_ranks(ranks, write):
    run = wb.read_runs(write("a.tsv", *(f"t1\t{doc}\t{rank}" for doc, rank in zip("acbd", ranks, strict=True))))
    assert "".join(run["doc_id"]) == "acbd"


@pytest.mark.parametrize(
    "lines",
    [
        ["qid,doc,score", "t1,b,980", 't1,a,"1,250"'],
        ["qid;doc;score", "t1;b;980,5", "t1;a;1.250"],
        ["qid,doc,rank", "t1,b,2", 't1,a,"1,000"'],
    ],
)
def test_what_may_be_a_thousands_separator_is_not_guessed_at(lines, write):
    with pytest.raises(wb.InputError, match=r"line 3: the \w+ '1.\d+' could have a decimal mark or a thousands"):
        wb.read_runs(write("a.csv", *lines))


@pytest.mark.parametrize(("other", "value"), [("0,125", 0.125), ("2,5", 2.5)])
def test_another_cell_can_show_that_a_comma_is_decimal(other, value, write):
    run = wb.read_runs(write("a.csv", "qid;doc;score", "t1;a;1,250", "t1;b;3", f"t1;c;{other}"))
    assert dict(run.select("doc_id", "score").rows()) == {"a": 1.25, "b": 3, "c": value}


@pytest.mark.parametrize(
    ("name", "fields"),
    [(name, "turn|score|model|question_id|exact_answer|documents") for name in present("single.jsonl", "bioasq.json")],
)
def test_json_fields_in_another_case(name, fields, tmp_path):
    sample = SAMPLES[name]
    retyped = re.sub(rf'"({fields})":', lambda key: key[0].title(), sample.text)
    assert retyped != sample.text
    assert read(sample, tmp_path, retyped.encode()) == read(sample, tmp_path, sample.text.encode())


def test_words_never_pass_for_numbers(write, cli, tmp_path):
    words = write("words.csv", "qid,doc,grade", "t1,a,High", "t1,b,Low", "t1,c,High")
    numbers = write("numbers.csv", "qid,doc,grade", "t1,a,1", "t1,b,0", "t1,c,1")
    (row,) = json.loads(cli("agree", words, numbers, "--format", "json").out)
    assert row["kappa"] is None and "declared scale, as 0-3 or 0=Bad,1=Good" in row["note"]
    for combine in (wb.reliability, wb.consensus, lambda both: wb.overlay(both, "words", over="numbers")):
        with pytest.raises(wb.InputError, match="different scales"):
            combine(wb.read_labels(words, numbers))
    assert "A qrels file needs ordered grades" in cli("export", words).err
    assert cli("export", words, "--scale", "0=Low,1=High").out == "t1 0 a 1\nt1 0 b 0\nt1 0 c 1\n"


def test_a_column_of_words_beside_judges_is_not_passed_over_in_silence(write):
    with pytest.raises(wb.InputError, match="could be the grade: ann and bo"):
        wb.read_labels(write("a.csv", "qid,doc,ann,bo", "t1,a,1,High", "t1,b,0,Low"))
    with pytest.raises(wb.InputError, match=r"bo \(High\) is the grade: --column grade=bo"):
        wb.read_labels(write("b.csv", "qid,doc,bo", "t1,a,High"))
