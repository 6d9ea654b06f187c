"""What the exploring widgets share: choices come in by name, and each draws its parts again."""

from pathlib import Path
from typing import Any, ClassVar

import anywidget
import ipywidgets as widgets
import traitlets

from workbench.collection.criteria import split_by_criterion
from workbench.collection.loading import Collection
from workbench.markup import macros
from workbench.messages import InputError
from workbench.widgets.rejudging.widget import read_static

HTML = macros("widgets/exploring/parts.html.j2")
_STATIC = Path(__file__).parent / "static"


class Screen(anywidget.AnyWidget):
    _esm = read_static("link.js", _STATIC / "view.js")
    _css = read_static(_STATIC / "view.css")
    parts: Any = traitlets.List().tag(sync=True)


class View(widgets.VBox):
    """A subclass draws its parts from `chosen`. `clears` maps a choice to the other choices that it resets."""

    clears: ClassVar[dict[str, tuple[str, ...]]] = {}

    def __init__(self, **chosen: Any) -> None:
        self.chosen = dict(chosen)
        self._first = chosen
        self._screen = Screen()
        super().__init__([self._screen])
        self._screen.on_msg(self._receive)
        self._show("")

    def _receive(self, screen: Screen, message: dict[str, Any], buffers: object) -> None:
        """Each message is answered, so that the page knows that the kernel is there."""
        screen.send(message)
        if "name" in message:
            self.choose(message["name"], message["value"])

    def choose(self, name: str, value: Any) -> None:
        """Set a choice, as a click would, and draw the view again."""
        try:
            self._take(name, value)
        except InputError as error:
            self._show(str(error))
        else:
            self._show("")

    def _take(self, name: str, value: Any) -> None:
        self.chosen |= {name: value} | {other: self._first[other] for other in self.clears.get(name, ())}

    def _show(self, problem: str) -> None:
        parts = self._draw() | {"problem": HTML.problem(problem) if problem else ""}
        self._screen.parts = [[name, str(html)] for name, html in parts.items()]

    def _draw(self) -> dict[str, str]:
        raise NotImplementedError


class CollectionView(View):
    """A view of one criterion of a collection at a time."""

    def __init__(self, collection: Collection, **chosen: Any) -> None:
        self._whole = collection
        self._by_criterion = split_by_criterion(collection)
        super().__init__(**{"criterion": next(iter(self._by_criterion))} | chosen)

    @property
    def _collection(self) -> Collection:
        return self._by_criterion[self.chosen["criterion"]]

    def _criterion_menu(self) -> str:
        criteria = [(name, name or "none") for name in self._by_criterion]
        menu = HTML.menu("Criterion", "criterion", criteria, self.chosen["criterion"])
        return menu if any(self._by_criterion) else HTML.sentences([])


def sentence(text: str) -> widgets.HTML:
    """A message to show in place of a widget that has nothing to show."""
    return widgets.HTML(HTML.sentences([text]))
