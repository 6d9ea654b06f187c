"""Where a ratings file's corpus, templates and versions are, in RRE's layout of folders."""

import re
import secrets
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from workbench.messages import InputError
from workbench.reading.documents import read_json
from workbench.reading.files import read_text
from workbench.search.corpus import Document, read_corpus
from workbench.search.engine import Query
from workbench.search.rre import RatedQuery, Ratings

ONLY_VERSION = "default"


@dataclass
class Suite:
    ratings: Ratings
    _templates: dict[Path, str] = field(default_factory=dict)

    @cached_property
    def root(self) -> Path:
        folder = self.ratings.path.parent
        if folder.resolve().name != "ratings":
            return folder
        return folder.parent if folder.name == "ratings" else folder.resolve().parent

    @property
    def name(self) -> str:
        return self.ratings.corpora_file or self.ratings.index or self.ratings.path.stem

    @cached_property
    def versions(self) -> list[str]:
        """The sub-folders of `configuration_sets`, sorted as text."""
        folders = (self.root / "configuration_sets").glob("[!.]*")
        return sorted(folder.name for folder in folders if folder.is_dir()) or [ONLY_VERSION]

    @cached_property
    def documents(self) -> dict[str, Document]:
        if not (name := self.ratings.corpora_file):
            raise InputError(
                f"{self.ratings.path}: names no corpora_file, so there is nothing to index. Add one, or search an "
                "existing index with --engine solr or --engine opensearch."
            )
        return read_corpus(self._find(name, self.root / "corpora", self.root), self.ratings.id_field)

    def folder(self, version: str) -> Path:
        return self.root / "configuration_sets" / version

    def file(self, version: str, name: str) -> Path | None:
        """A file of a version: in the folder named after the index, else in the version's own or the only one below."""
        folder = self.folder(version)
        in_index_folder = sorted((folder / self.ratings.index).rglob(name)) if self.ratings.index else []
        paths = in_index_folder or sorted(folder.glob(name)) or sorted(folder.rglob(name))
        if len(paths) > 1:
            raise InputError(f"{folder}: has several files {name}. Put this suite's in a folder named after its index.")
        return next(iter(paths), None)

    def settings(self, version: str, name: str) -> dict[str, Any] | None:
        if not (path := self.file(version, name)):
            return None
        if not isinstance(settings := read_json(path), dict):
            raise InputError(f"{path}: expected one JSON object.")
        return settings

    def refuse_other_engines_config(self, version: str, wanted: str) -> None:
        """For a version with none of an engine's files: another engine's must not pass for the defaults."""
        owners = {"solr": ["solrconfig.xml", "solr-settings.json"], "tantivy": ["tantivy.toml"]}
        owners["opensearch"] = ["index-shape.json", "index-settings.json"]
        folder = self.folder(version)
        for engine, names in owners.items():
            if any(any(folder.rglob(name)) for name in names):
                raise InputError(f"{folder}: has no {wanted}. Its files are for --engine {engine}.")
        if any(path.suffix != ".md" for path in folder.glob("[!.]*")):
            raise InputError(f"{folder}: has no {wanted}.")

    def query(self, rated: RatedQuery, version: str, *, needs_template: bool = True) -> Query:
        folder = self.root / "templates"
        if rated.template is None and not rated.placeholders:
            raise InputError(f"{self.ratings.path}: the query {rated.query_id!r} has no placeholders and no template.")
        if rated.template is None or not (needs_template or folder.is_dir()):
            return Query(rated.text, rated.placeholders)
        path = self._find(rated.template.replace("${version}", version), folder / version, folder)
        if path not in self._templates:
            self._templates[path] = read_text(path)
        return Query(rated.text, rated.placeholders, self._templates[path], str(path))

    def _find(self, name: str, *folders: Path) -> Path:
        for folder in folders:
            if (folder / name).is_file():
                return folder / name
        raise InputError(f"{self.ratings.path}: names {name}, which is in neither {folders[0]} nor {folders[1]}.")


def scratch_name(suite: Suite, version: str) -> str:
    """A name for an index of our own, which nobody else's has."""
    words = re.sub(r"[^a-z0-9]+", "_", f"{suite.ratings.index or ''} {version}".lower()).strip("_")
    return f"workbench_{words[:60]}_{secrets.token_hex(6)}"
