"""A small clean file for each of this benchmark's readers. The tests in tests/reading run on them."""

from tests.reading.forms import DOCS, Sample, table
from workbench.quati import script as quati_script

SAMPLES = [
    table(
        "pairs.tsv",
        lambda path: quati_script.read_pairs(path)[1].select("query", "doc_id", "passage").rows(),
        ("query", "passage_id", "passage"),
        *(("why", d, f"Of {d}, too") for d in DOCS),
    ),
    Sample("config.json", quati_script.read_config, '{\n"model": "é",\n"result_regex": "\\{(.*)\\s(\\d)"\n}\n'),
]
