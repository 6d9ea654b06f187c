"""Downloading public collections, each file pinned by its commit and its checksum.

`catalogue/NAME.tsv` lists a collection's files, and `catalogue/NAME.toml` becomes its `collection.toml`. A file's
`misprint`, if it has one, is replaced by its `correction` once the checksum holds.
"""

import csv
import hashlib
import io
import json
import os
from pathlib import Path
from urllib.parse import quote

from workbench.benchmarks import registered, resolve
from workbench.messages import InputError, choose, count, listing, note
from workbench.project import DATA, SETTINGS, project_root
from workbench.reading.files import read_bytes, read_text
from workbench.saving import StrPath, write_bytes, write_text

CATALOGUE = Path(__file__).parent / "catalogue"
UPSTREAM = "https://raw.githubusercontent.com"

Entry = dict[str, str]


def collections() -> dict[str, tuple[Path, str]]:
    """Each public collection's list of files, and the function that opens it."""
    catalogues = {path.stem: (path, "wb.load") for path in CATALOGUE.glob("*.tsv")}
    for name, (package, loader) in registered("COLLECTIONS").items():
        catalogues[name] = (Path(resolve(package).__file__).parent / "catalogue" / f"{name}.tsv", loader)
    return dict(sorted(catalogues.items()))


def fetch(name: str, project: StrPath | None = None) -> list[Path]:
    """Download a public collection into a project, by default this one, and return its files.

    Those already there are kept. If `WORKBENCH_MIRROR` names a folder, they are read from it instead of the network.

    >>> files = wb.fetch("llmjudge", "study")
    >>> wb.load("study/data/llmjudge").labels["query_id"].n_unique()
    25
    """
    from tqdm import tqdm

    root = project_root() if project is None else Path(project).expanduser()
    index = collections()[choose(name, collections(), "public collection")][0]
    entries = list(csv.DictReader(read_text(index).splitlines(), delimiter="\t"))
    if mirror := os.environ.get("WORKBENCH_MIRROR"):
        entries = _keep_mirrored(entries, mirror)
    settings = root / DATA / name / SETTINGS
    targets = [root / entry["target"] for entry in entries]
    _ignore_in_git(root, targets if settings.exists() else [*targets, settings])
    if (declared := index.with_suffix(".toml")).exists() and not settings.exists():
        write_text(settings, read_text(declared))
    for entry in tqdm(entries, desc=name, unit="file", disable=None, leave=False):
        target = root / entry["target"]
        misprint, correction = ((entry.get(name) or "").encode() for name in ("misprint", "correction"))
        data = target.read_bytes() if target.exists() else _get_and_verify(entry, mirror)
        if _sha256(data.replace(correction, misprint)) != entry["sha256"]:
            note(f"{entry['target']} differs from the published file, and was kept. Delete it to fetch that again.")
        elif misprint or not target.exists():
            write_bytes(target, data.replace(misprint, correction))
    if to_tables := registered("TABLES").get(name):
        tables = {settings.parent / file: rows for file, rows in resolve(to_tables)(json.loads(data)).items()}
        _ignore_in_git(root, list(tables))
        for path in (path for path in tables if not path.exists()):
            write_text(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in tables[path]))
        targets += tables
    return targets


def _keep_mirrored(entries: list[Entry], mirror: str) -> list[Entry]:
    """A mirror may hold only some of the runs, which are large. It must have the rest."""
    absent = [entry for entry in entries if "/runs/" in entry["target"] and not Path(mirror, entry["mirror"]).is_file()]
    if absent:
        names = listing((Path(entry["target"]).stem for entry in absent), 3)
        note(f"The mirror lacks {count(len(absent), 'run')} ({names}). Fetch without WORKBENCH_MIRROR to get them.")
    return [entry for entry in entries if entry not in absent]


def _get_and_verify(entry: Entry, mirror: str | None) -> bytes:
    if not mirror:
        source = f"{UPSTREAM}/{entry['repository']}/{entry['commit']}/{quote(entry['path'])}"
        data = _download(source)
    else:
        source = f"{mirror}/{entry['mirror']}"
        if not Path(source).is_file():
            raise InputError(f"{source} is missing. WORKBENCH_MIRROR must name a copy of the data.")
        # A mirror may keep a text file gzipped.
        data = Path(source).read_bytes() if entry["target"].endswith(".gz") else read_bytes(source)
    if _sha256(data) != entry["sha256"]:
        raise InputError(f"{source}: its SHA-256 is not the pinned {entry['sha256']}, so it was not saved.")
    return data


def _download(url: str) -> bytes:
    import pooch

    data = io.BytesIO()
    try:
        pooch.HTTPDownloader(timeout=60)(url, data, None)
    except OSError as error:
        raise InputError(f"{url}: the download failed ({error}). Fetch again to go on from this file.") from None
    return data.getvalue()


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _ignore_in_git(root: Path, files: list[Path]) -> None:
    """Ignore exactly these files, so that a user's own labels beside them are still tracked."""
    for file in files:
        top, name, *rest = file.relative_to(root).parts
        ignore = root / top / name / ".gitignore"
        line = "/" + "/".join(rest)
        lines = read_text(ignore).splitlines() if ignore.exists() else ["# Fetched files", "/.gitignore"]
        if line not in lines:
            write_text(ignore, "\n".join([*lines, line, ""]), own=True)
