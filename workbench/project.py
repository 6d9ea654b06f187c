"""Where a project keeps its collections, annotations and notebooks."""

import io
import os
from pathlib import Path

from workbench.messages import InputError
from workbench.saving import ANNOTATIONS as ANNOTATIONS
from workbench.saving import StrPath, write_bytes

DATA = "data"
NOTEBOOKS = "notebooks"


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
    """Where to look for a name or a path, in turn: under the project's data, as it is, and in the packaged sample."""
    places = [project_root() / DATA / given, Path(given).expanduser()]
    if given == "sample":
        places.append(starter_root() / DATA / "sample")
    return places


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
