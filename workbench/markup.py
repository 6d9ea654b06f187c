"""HTML and prose from Jinja templates. In HTML every value is escaped, so users' text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

from workbench.messages import count, listing, percent


@cache
def macros(template: str) -> Any:
    """The macros of a template, by its path in the package, as functions. What they return is not escaped again."""
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        extensions=["jinja2.ext.do"],
    )
    templates.filters |= {"count": count, "listing": listing, "percent": percent}
    return templates.get_template(template).module
