"""A large file of passages is read when its texts are first needed."""

from dataclasses import replace

import polars as pl
import pytest

import workbench as wb
from workbench.collection import folder as folder_module
from workbench.collection.loading import with_texts
from workbench.reading import streaming


@pytest.fixture
def folder(write, monkeypatch):
    monkeypatch.setattr(folder_module, "LARGE_FILE", 1000)
    monkeypatch.setattr(streaming, "BATCH_ROWS", 1000)
    write("c/a.txt", "t1 0 d7 1\nt1 0 d4999 0")
    write("c/b.txt", "t1 0 d7 0\nt1 0 d4999 0")
    return write("c/passages.tsv", "".join(f"d{n}\tThe text of number {n}\n" for n in range(5000))).parent


def test_a_widget_keeps_only_what_is_labelled_and_all_can_still_be_had(folder):
    found = wb.load(folder).without_copies()
    assert "read when first needed" in repr(found) and found._passages.kept is None
    assert wb.explore_confusion(found, "a").selection["passage"].to_list() == [
        "The text of number 7",
        "The text of number 4999",
    ]
    assert found._passages.kept.height == 2
    assert found.passages.height == 5000 and found.passages.row(7) == ("d7", "The text of number 7")


def test_a_fault_far_down_is_named_when_it_is_met(folder):
    with (folder / "passages.tsv").open("a") as file:
        file.write("\tA text with no id\n")
    found = wb.load(folder)
    with pytest.warns(wb.DataWarning, match=r"Left out passages.tsv, line 5002.*the doc_id is empty"):
        assert found.passages.is_empty()


def test_judging_and_a_campaign_do_not_keep_the_whole_file(folder, write, project):
    write("c/queries.tsv", "t1\tnumbers")
    found = wb.load(folder)
    assert wb.judge(found.labels, found, model="any-model", skip=False, dry_run=True)["items"].item() == 2
    assert wb.create_campaign(found, "pilot", annotators="ann", folder="pilot").items().height == 2
    assert found._passages.kept.height == 2


def test_a_copy_can_be_given_other_passages(folder):
    found, own = wb.load(folder), pl.DataFrame({"doc_id": ["d7"], "passage": ["Seven"]})
    copy = replace(found, passages=own)
    assert copy.passages.equals(own) and set(with_texts(copy, copy.labels)["passage"]) == {"Seven", None}
    assert found._passages.kept is None and replace(found, name="other").passages.height == 5000
