"""Where a project keeps its collections, annotations and notebooks."""

import io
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
        has_project_folders = any((folder / name).is_dir() for name in (ANNOTATIONS, NOTEBOOKS))
        if (folder / DATA).is_dir() and (has_project_folders or folder == here):
            return folder
    return here.parent if here.name == NOTEBOOKS else here


def starter_root() -> Path:
    """The folder with the notebooks and the sample: inside an installed package, else the checkout."""
    package = Path(__file__).parent
    return package / "starter" if (package / "starter").is_dir() else package.parent


def places_of(given: StrPath) -> list[Path]:
    """Where to look for a name or a path: under `data/`, as it is, in the project, in the packaged sample."""
    places = [project_root() / DATA / given, Path(given).expanduser(), project_root() / given]
    if given in ("sample", "sample-rag"):
        places.append(starter_root() / DATA / given)
    return places


def locate(collection: StrPath) -> Path:
    """A collection's folder. One that has only annotations so far need not exist."""
    root = project_root()
    given = Path(collection).expanduser()
    is_name = given.name == collection != ".."
    if folder := next(filter(Path.is_dir, places_of(collection)[not is_name :]), None):
        return folder if folder == root / DATA / given else folder.resolve()
    if is_name and (root / ANNOTATIONS / given).is_dir():
        return root / DATA / given
    known = listing(sorted(path.name for path in (root / DATA).glob("*/")), 12)
    raise InputError(
        f"There is no collection or folder {str(collection)!r}. This project has: {known or 'none'}. "
        "`workbench fetch` downloads public ones, and wb.read_labels reads one file."
    )


def find_settings(file: Path) -> tuple[str, Path] | None:
    """A file's name in the collection that it belongs to, and that collection's folder, if it has settings."""
    path = file.resolve()
    for folder in path.parents:
        is_annotation = folder.parent.name == ANNOTATIONS
        collection_folder = folder.parent.parent / DATA / folder.name if is_annotation else folder
        if (collection_folder / SETTINGS).is_file():
            return path.relative_to(folder.parent.parent if is_annotation else folder).as_posix(), collection_folder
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
    for name, data in sorted(_read_starter_files().items()):
        if not (folder / name).exists():
            written.append(write_bytes(folder / name, data))
    if not (ignore := folder / ".gitignore").exists():
        written.append(write_bytes(ignore, b".env\n.ipynb_checkpoints/\n*.sqlite\n*.sqlite-*\n.*.lock\n/output/\n"))
    return written


def _read_starter_files() -> dict[str, bytes]:
    """The notebooks and the sample. In a git clone they may have been edited, so read the last commit's."""
    import shutil
    import subprocess
    import zipfile

    starter = starter_root()
    parts = [NOTEBOOKS, f"{DATA}/sample", f"{DATA}/sample-rag", f"{ANNOTATIONS}/sample"]
    if (starter / ".git").exists() and shutil.which("git"):
        process = subprocess.run(["git", "archive", "--format=zip", "HEAD", *parts], cwd=starter, capture_output=True)
        if process.returncode == 0:
            archive = zipfile.ZipFile(io.BytesIO(process.stdout))
            return {entry.filename: archive.read(entry) for entry in archive.infolist() if not entry.is_dir()}
    patterns = [f"{NOTEBOOKS}/*.ipynb", *(f"{folder}/**/*.*" for folder in parts[1:])]
    return {str(file.relative_to(starter)): file.read_bytes() for pattern in patterns for file in starter.glob(pattern)}
