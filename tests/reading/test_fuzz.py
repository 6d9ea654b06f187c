"""Damaged files: a result or an `InputError`, soon, and no row lost unsaid. FUZZ_ROUNDS sets how many of each."""

import gzip
import io
import json
import os
import random
import time

import polars as pl
import pytest

import workbench as wb
from tests.reading.forms import labels
from tests.reading.samples import GRADED, SAMPLES
from workbench.messages import collect_notes

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "20"))
PIECES = [
    *(bytes([byte]) for byte in b"\"',;|\t \n\r\0\\{}[]:=#.-\xff\xe9"),
    *(
        text.encode()
        for text in ("\ufeff", "\u2028", "\xa0", "\\ud83c", "٣", "²", "nan", "1e999", "null", '""', "^.*$")
    ),
    b"9" * 30,
    b"9" * 5000,
    b"[" * 2000,
    b" " * 5000,
]
VALUES = [
    None,
    True,
    -1,
    0.5,
    1e308,
    float("nan"),
    10**30,
    10**400,
    "",
    " ",
    "x",
    "*",
    "\ud83c",
    [],
    [[]],
    ["a", 1],
    {},
]
VALUES += [{"\ud83c": 1}, {"": None}, [{}], [None]]


def damaged_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(data) + 1)
        end = start + rng.choice([0, 0, 1, 1, 3, 12])
        data = data[:start] + rng.choice([b"", data[start:end] * 2, *rng.sample(PIECES, 4)]) + data[end:]
    return data[: rng.randrange(len(data) + 1)] if rng.random() < 0.1 else data


def damaged_value(value, rng):
    """Still JSON, with something of another kind somewhere in it."""
    if not (isinstance(value, dict | list) and value) or rng.random() < 0.15:
        return rng.choice(VALUES)
    copy, key = value.copy(), rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del copy[key]
    else:
        copy[key] = damaged_value(copy[key], rng)
    return copy


def damaged(sample, rng):
    if sample.name.endswith((".json", ".jsonl", ".bulk")) and sample.name != "config.json" and rng.random() < 0.6:
        parts = [sample.text] if sample.name.endswith(".json") else sample.text.splitlines()
        at = rng.randrange(len(parts))
        parts[at] = json.dumps(damaged_value(json.loads(parts[at]), rng))
        return "\n".join(parts).encode()
    if sample.name.endswith(".toml") and rng.random() < 0.5:
        parts = sample.text.splitlines()
        at = rng.choice([i for i, line in enumerate(parts) if "=" in line])
        parts[at] = f"{parts[at].partition('=')[0]}= {json.dumps(rng.choice(VALUES))}"
        return "\n".join(parts).encode()
    text = sample.text.replace(",", "").replace("\t", rng.choice("\t,;")) if sample.rows else sample.text
    return damaged_bytes(text.encode(), rng)


def attempt(read, path, data):
    """The result and the notes; no result if the file is refused."""
    path.write_bytes(data)
    start = time.process_time()
    with collect_notes() as notes:
        try:
            result = read(path)
        except wb.InputError as error:
            assert path.name in str(error) or "no judgments" in str(error) or "both single" in str(error), data[:500]
            result = None
        except BaseException as error:
            error.add_note(f"The file was {data[:500]!r}")
            raise
    assert time.process_time() - start < 10, data[:500]
    return result, notes


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_text(name, tmp_path):
    sample, rng = SAMPLES[name], random.Random(name)
    records = sample.text.encode().splitlines()[bool(sample.rows) :]
    for _ in range(ROUNDS):
        data = damaged(sample, rng)
        result, notes = attempt(sample.read, tmp_path / name, data)
        if sample.per_line and result is not None and not notes:
            # Each line that the damage left alone must still give its entry.
            plain = {line.translate(None, b"\t,;") for line in data.split(b"\n")}
            whole = sum(record.translate(None, b"\t,;") in plain for record in records)
            assert len(result) >= whole, data[:500]


@pytest.mark.parametrize("kind", ["gzip", "xlsx", "parquet"])
def test_damaged_binary_files(kind, tmp_path):
    stream, rng = io.BytesIO(), random.Random(kind)
    if kind == "gzip":
        stream.write(gzip.compress(SAMPLES["labels.jsonl"].text.encode(), mtime=0))
    else:
        getattr(pl.DataFrame(GRADED), "write_excel" if kind == "xlsx" else "write_parquet")(stream)
    clean, _ = attempt(labels, tmp_path / "a", stream.getvalue())
    assert len(clean) == len(GRADED)
    for _ in range(ROUNDS):
        result, notes = attempt(labels, tmp_path / "a", damaged_bytes(stream.getvalue(), rng))
        if result is not None and not notes:
            # Parquet has no checksum, so damage may store other values. Those are what must be read.
            assert result == (labels({"a": pl.read_parquet(tmp_path / "a")}) if kind == "parquet" else clean)
