"""Where a collection's files are."""

from pathlib import Path

from workbench.messages import InputError, listing
from workbench.project import ANNOTATIONS, DATA, project_root, starter_root
from workbench.reading.files import data_files
from workbench.saving import StrPath


def locate(collection: StrPath) -> tuple[str, Path, Path, dict[str, Path]]:
    """The collection's name, folder and annotations folder, and its files by the names they are shown under."""
    root, given = project_root(), Path(collection).expanduser()
    is_name = isinstance(collection, str) and given.name == collection and collection != ".."
    if is_name and (root / DATA / given).is_dir():
        folder = root / DATA / given
    elif given.is_dir():
        folder = given.resolve()
    elif collection == "sample":
        folder = starter_root() / DATA / "sample"
    elif is_name and (root / ANNOTATIONS / given).is_dir():
        folder = root / DATA / given
    elif given.exists():
        raise InputError(f"{collection} is a file, and a collection is a folder. wb.read_labels reads one file.")
    else:
        known = sorted(path.name for path in (root / DATA).glob("*") if path.is_dir())
        raise InputError(
            f"There is no collection or folder {str(collection)!r}. This project has: {listing(known, 12) or 'none'}. "
            "`workbench fetch` downloads public ones."
        )
    name = folder.name
    annotations = root / ANNOTATIONS / name
    paths = {file.relative_to(folder).as_posix(): file for file in data_files(folder)} if folder.is_dir() else {}
    # A folder under some project's data/ brings that project's annotations; ours may add logs to any folder.
    own = folder.parent.parent / ANNOTATIONS / name if folder.parent.name == DATA else None
    for source in (own, annotations):
        if source is not None and source.is_dir() and not source.is_relative_to(folder):
            for file in data_files(source):
                if source == own or file.suffix == ".jsonl":
                    paths[f"{ANNOTATIONS}/{name}/{file.relative_to(source).as_posix()}"] = file
    return name, folder, annotations, paths
