"""Where a project keeps its collections, annotations and notebooks."""

import io
import os
from pathlib import Path

from workbench.messages import InputError, listing
from workbench.saving import ANNOTATIONS as ANNOTATIONS
from workbench.saving import StrPath, write_bytes

DATA = "data"
NOTEBOOKS = "notebooks"
SETTINGS = "collection.toml"


def project_root() -> Path:
    """The nearest folder, from the working one up, that is laid out as a project; else the working one."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        beside = any((folder / name).is_dir() for name in (ANNOTATIONS, NOTEBOOKS))
        if (folder / DATA).is_dir() and (beside or folder == here):
            return folder
    return here.parent if here.name == NOTEBOOKS else here


def starter_root() -> Path:
    """The folder with the notebooks and the sample: inside an installed package, else the checkout."""
    package = Path(__file__).parent
    return package / "starter" if (package / "starter").is_dir() else package.parent


def places_of(given: str | os.PathLike[str]) -> list[Path]:
    """Where to look for a name or a path: under `data/`, as it is, in the project, in the packaged sample."""
    places = [project_root() / DATA / given, Path(given).expanduser(), project_root() / given]
    if given == "sample":
        places.append(starter_root() / DATA / "sample")
    return places


def locate(collection: StrPath) -> tuple[Path, Path, list[tuple[str, Path, str]]]:
    """A collection's folder, that for its new annotations, and the folders to read as (prefix, folder, pattern)."""
    root, given = project_root(), Path(collection).expanduser()
    is_name = isinstance(collection, str) and given.name == collection and collection != ".."
    found = next(filter(Path.is_dir, places_of(collection)[not is_name :]), None)
    if not (found or (is_name and (root / ANNOTATIONS / given).is_dir())):
        if given.exists():
            raise InputError(f"{collection} is a file, and a collection is a folder. wb.read_labels reads one file.")
        known = sorted(path.name for path in (root / DATA).glob("*/"))
        raise InputError(
            f"There is no collection or folder {str(collection)!r}. This project has: {listing(known, 12) or 'none'}. "
            "`workbench fetch` downloads public ones."
        )
    folder = root / DATA / given if found in (None, root / DATA / given) else found.resolve()
    # A folder under some project's data/ brings that project's annotations; ours may add logs to any folder.
    prefix = f"{ANNOTATIONS}/{folder.name}/"
    patterns = {root / prefix: "*.jsonl"} | ({folder.parent.parent / prefix: "*"} if folder.parent.name == DATA else {})
    beside = [
        (prefix, path, pattern) for path, pattern in reversed(patterns.items()) if not path.is_relative_to(folder)
    ]
    return folder, root / prefix, [one for one in [("", folder, "*"), *beside] if one[1].is_dir()]


def find_settings(file: Path) -> tuple[str, Path] | None:
    """A file's name in the collection that it belongs to, and that collection's folder, if it has settings."""
    path = file.resolve()
    for folder in path.parents:
        is_annotation = folder.parent.name == ANNOTATIONS
        home = folder.parent.parent / DATA / folder.name if is_annotation else folder
        if (home / SETTINGS).is_file():
            return path.relative_to(folder.parent.parent if is_annotation else folder).as_posix(), home
    return None


def init_project(folder: StrPath) -> list[Path]:
    """Copy the notebooks and the sample into `folder`. Files already there are kept. Returns the new ones.

    >>> "01-tour.ipynb" in [file.name for file in wb.init_project("new-project")]
    True
    """
    folder = Path(folder).expanduser()
    if folder.is_file():
        raise InputError(f"{folder} is a file. Name a folder for the project.")
    written = []
    for name, data in sorted(_shipped().items()):
        if not (folder / name).exists():
            written.append(write_bytes(folder / name, data))
    if not (ignore := folder / ".gitignore").exists():
        written.append(write_bytes(ignore, b".env\n.ipynb_checkpoints/\n*.sqlite\n*.sqlite-*\n.*.lock\n/output/\n"))
    return written


def _shipped() -> dict[str, bytes]:
    """The notebooks and the sample. A clone's owner works in them, so there they are taken from its last commit."""
    import shutil
    import subprocess
    import zipfile

    starter, parts = starter_root(), [NOTEBOOKS, f"{DATA}/sample", f"{ANNOTATIONS}/sample"]
    if (starter / ".git").exists() and shutil.which("git"):
        done = subprocess.run(["git", "archive", "--format=zip", "HEAD", *parts], cwd=starter, capture_output=True)
        if done.returncode == 0:
            archive = zipfile.ZipFile(io.BytesIO(done.stdout))
            return {entry.filename: archive.read(entry) for entry in archive.infolist() if not entry.is_dir()}
    patterns = f"{NOTEBOOKS}/*.ipynb", f"{DATA}/sample/**/*.*", f"{ANNOTATIONS}/sample/*.*"
    return {str(file.relative_to(starter)): file.read_bytes() for one in patterns for file in starter.glob(one)}
