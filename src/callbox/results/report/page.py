"""Filling the page. Every value is escaped, so labels and file names stay text."""

import base64
import re
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

from callbox.results import viewer
from callbox.results.report.sections import Report, Section

FOLDER = Path(__file__).parent
# With these, and the limit on a table's rows, the page stays under 20 MB whatever the data.
MAX_GALLERY_BYTES = 11_000_000
MAX_MISTAKES_BYTES = 4_000_000


@dataclass(frozen=True)
class Examples:
    """A section's examples as far as there is room, and what occurs in those."""

    articles: list[Markup]
    filters: dict[str, list[str]]
    box_kinds: set[str]


def render(report: Report) -> str:
    """The whole page, with its pictures, sounds, styles and scripts in it."""
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    templates.filters["prose"] = _prose
    article = templates.get_template("example.html")
    files = [*(viewer.FOLDER / name for name in viewer.FILES), FOLDER / "report.css", FOLDER / "report.js"]
    texts = {file.name: file.read_text("utf-8") for file in files}
    return templates.get_template("page.html").render(
        report=report,
        mistakes=_examples(report.mistakes, article, MAX_MISTAKES_BYTES),
        gallery=_examples(report.gallery, article, MAX_GALLERY_BYTES),
        styles=[Markup(text) for name, text in texts.items() if name.endswith(".css")],
        scripts={name: text.encode() for name, text in texts.items() if name.endswith(".js")},
    )


def _prose(text: str) -> Markup:
    """Escaped, with what stands in backticks set as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def _examples(section: Section, template: jinja2.Template, room: int) -> Examples:
    articles, box_kinds, kinds = [], set(), list(section.kinds)
    for example in section.examples:
        article = template.render(example=example)
        if (room := room - len(article.encode())) < 0:
            break
        articles.append((kinds.index(example.kind), example.excerpt.dataset, Markup(article)))
        box_kinds |= {kind for panel in example.panels for box in panel.boxes for kind in box["kind"].split()}
    articles.sort(key=lambda article: article[:2])
    filters = {
        "dataset": sorted({dataset for _, dataset, _ in articles}),
        "kind": list(dict.fromkeys(kinds[k] for k, _, _ in articles)),
    }
    return Examples([article for _, _, article in articles], filters, box_kinds)
