"""Input past a limit is refused, with the limit; and output is whole or absent."""

import gzip
import io
import os
import zipfile

import pytest
import xlsxwriter

import workbench as wb
from tests.reading.forms import labels
from tests.reading.samples import SAMPLES, present
from workbench.project import init_project
from workbench.reading import files


@pytest.mark.parametrize("name", SAMPLES)
def test_every_reader_refuses_a_long_line(name, write, monkeypatch):
    monkeypatch.setattr(files, "MOST_LINE_CHARACTERS", 1000)
    with pytest.raises(wb.InputError, match=f"{name}, line 3: longer than the limit of 1,000"):
        SAMPLES[name].read(write(name, "a", "b" * 1000, "c" * 1001))


@pytest.mark.parametrize("name", present("labels.jsonl", "question.jsonl", "squad.json", "prompt.json", "tantivy.toml"))
@pytest.mark.parametrize("levels", [100, 100_000])
def test_deep_nesting(name, levels, write):
    deep = "[" * levels + "]" * levels
    with pytest.raises(wb.InputError, match="The limit is 100 levels"):
        SAMPLES[name].read(write(name, f"a = {deep}" if name.endswith(".toml") else f'{{"a": {deep}}}'))


def test_nesting_up_to_the_limit_is_read(write):
    path = write("a.jsonl", f'{{"qid": 1, "doc": 2, "grade": 3, "more": {"[" * 99}{"]" * 99}}}')
    assert labels(path) == [("a", "1", "2", 3)]


def test_too_many_columns(write):
    with pytest.raises(wb.InputError, match="20,001 columns"):
        labels(write("a.csv", "," * 20_000))


def test_gzip_that_unpacks_too_far(tmp_path, monkeypatch):
    (path := tmp_path / "a.gz").write_bytes(gzip.compress(b"\n" * (1 << 20)) * 5000)
    with pytest.raises(wb.InputError, match="limit of 250 times its size"):
        labels(path)
    monkeypatch.setattr(files, "MOST_UNPACKED_BYTES", 1 << 20)
    with pytest.raises(wb.InputError, match="GB. Split it"):
        labels(path)


def workbook(*stray):
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["qid", "doc", "grade"])
        sheet.write_row(1, 0, ["t1", "elm", 2])
        for cell in stray:
            sheet.write(cell, "x")
    return stream


def test_a_workbook_with_a_stray_cell_in_the_far_corner(tmp_path):
    (path := tmp_path / "a.xlsx").write_bytes(workbook("XFD1048576").getvalue())
    with pytest.raises(wb.InputError, match="1,048,576 rows and 16,384 columns"):
        labels(path)


def test_a_workbook_with_a_cell_off_any_sheet(tmp_path):
    with zipfile.ZipFile(workbook()) as clean, zipfile.ZipFile(path := tmp_path / "a.xlsx", "w") as damaged:
        for name in clean.namelist():
            damaged.writestr(name, clean.read(name).replace(b'r="B1"', b'r="B%d"' % 10**30))
    with pytest.raises(wb.InputError, match="the limit is 50,000,000 cells"):
        labels(path)


def test_a_workbook_that_unpacks_too_far(tmp_path):
    with zipfile.ZipFile(stream := workbook(), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * (65 << 20))
    (path := tmp_path / "a.xlsx").write_bytes(stream.getvalue())
    with pytest.raises(wb.InputError, match="limit of 250 times its size"):
        labels(path)


def test_init_on_a_full_disk_leaves_no_half_file(tmp_path, monkeypatch, cli):
    def full(descriptor):
        os.ftruncate(descriptor, 10)
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        outcome = cli("init", tmp_path)
    assert (outcome.code, "No space left" in outcome.err) == (2, True)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
    assert tmp_path / "notebooks/01-tour.ipynb" in init_project(tmp_path)
