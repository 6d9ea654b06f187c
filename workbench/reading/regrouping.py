"""From blocks of a run's rows to parts that each hold whole rankings, without ever holding all the rows."""

import io
import tempfile
from collections.abc import Generator, Iterable, Iterator

import polars as pl

from workbench.keys import all_distinct, stretches
from workbench.messages import InputError
from workbench.ranking import Rankings, detached, ranking_key

_BUCKETS = 64
_SPILL_ROWS = 1_000_000


class Scattered(Exception):
    """A ranking's rows are not all together."""


def in_sequence(blocks: Iterable[pl.DataFrame]) -> Generator[Rankings]:
    """For rows that come ranking by ranking. If they do not, this raises `Scattered`, and its parts are void."""
    unfinished: list[pl.DataFrame] = []
    heads = []
    for number, block in enumerate(blocks, 1):
        rows = pl.concat([*unfinished, block])
        starts = stretches(rows, key := ranking_key(rows))
        heads.append(detached(rows[key][starts[len(unfinished) :]]))
        if number.bit_count() == 1:  # Often enough to give up early, and seldom enough to cost little.
            _refuse_scattered(heads)
        if last := int(starts[-1]):
            yield Rankings(rows[:last], starts[:-1])
        unfinished = [rows[last:]]
    _refuse_scattered(heads)
    yield from map(Rankings, unfinished)


def _refuse_scattered(heads: list[pl.DataFrame]) -> None:
    if not all_distinct(pl.concat(heads), heads[0].columns):
        raise Scattered


def through_disk(blocks: Iterable[pl.DataFrame]) -> Generator[Rankings]:
    """For rows in any order. They are dealt into buckets in a temporary file, and keep their order within each."""
    buckets: dict[int, list[tuple[int, int]]] = {}
    try:
        with tempfile.TemporaryFile() as file:
            for rows in _gathered(blocks):
                rows = rows.with_columns(bucket=rows[ranking_key(rows)].hash_rows() % _BUCKETS)
                for (bucket,), part in rows.partition_by("bucket", as_dict=True, include_key=False).items():
                    part.write_ipc(packed := io.BytesIO(), compression="lz4")
                    buckets.setdefault(bucket, []).append((file.tell(), file.write(packed.getbuffer())))
            for places in buckets.values():
                parts = []
                for start, size in places:
                    file.seek(start)
                    parts.append(pl.read_ipc(file.read(size)))
                yield Rankings(pl.concat(parts, rechunk=True))
    except OSError as error:
        raise InputError(
            f"A large run that is not grouped by topic needs room in {tempfile.gettempdir()} ({error.strerror}). "
            "Name another folder in the variable TMPDIR, or sort the run by topic."
        ) from None


def _gathered(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    held: list[pl.DataFrame] = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= _SPILL_ROWS:
            yield pl.concat(held, rechunk=True)
            held = []
    if held:
        yield pl.concat(held, rechunk=True)
