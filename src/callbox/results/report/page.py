"""Filling the page. Every value is escaped, so labels and file names stay text."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jinja2
import numpy as np
import pandas as pd
from markupsafe import Markup

from callbox.core.image import Image
from callbox.results.report.gallery import OUTCOMES, Example

# With these the page stays under 20 MB whatever the data.
MAX_GALLERY_BYTES = 12_000_000
MAX_TABLE_ROWS = 600
TICKS_KHZ = (0.5, 1, 2, 4, 8, 12)

CAPTIONS = {
    "steps": (
        "Each step on the unseen site",
        "F1 on full recordings at the best threshold and at that from validation, and on 3 s clips.",
    ),
    "label_style": ("Label style", "What one box covers. Here and below, boxes are counted per 3 s clip."),
    "rounds": (
        "Each round",
        "Training clips with bout boxes, how many the looser rule would win back, and what is masked.",
    ),
    "transitions": ("Between rounds", "What became of the clips from one round to the next."),
    "discards": (
        "Why boxes are discarded or masked",
        "Untouched boxes meet no teacher box even at confidence 0.001.",
    ),
    "boxes": ("Boxes per dataset and split", "For each label set, without its discarded clips."),
}


def render(
    sentences: Sequence[str],
    figures: Mapping[str, bytes],
    tables: Mapping[str, pd.DataFrame],
    examples: Iterable[Example],
    image: Image,
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    hz = np.array(
        [[0, 0, khz * 1000, khz * 1000] for khz in TICKS_KHZ if image.low_hz < khz * 1000 < image.high_hz]
    ).reshape(-1, 4)
    ticks = dict(zip(hz[:, 2] / 1000, image.to_pixels(hz)[:, 2], strict=True))

    articles, size = [], 0
    for number, example in enumerate(examples):
        article = templates.get_template("example.html").render(
            example=example, number=number, ticks=ticks, bands=image.bands
        )
        size += len(article.encode())
        if size > MAX_GALLERY_BYTES:
            break
        articles.append((OUTCOMES.index(example.outcome), example.dataset, Markup(article)))
    articles.sort(key=lambda article: article[:2])
    shown = {name: _as_html(tables[name]) for name in CAPTIONS if len(tables[name])}
    return templates.get_template("page.html").render(
        sentences=sentences,
        figures=figures,
        tables=[(*CAPTIONS[name], table) for name, table in shown.items()],
        articles=[article for _, _, article in articles],
        datasets=sorted({dataset for _, dataset, _ in articles}),
        outcomes=OUTCOMES,
    )


def _as_html(table: pd.DataFrame) -> Markup:
    table = table.dropna(axis="columns", how="all").rename(columns=lambda name: name.replace("_", " "))
    return Markup(
        table.to_html(index=False, border=0, na_rep="", float_format="{:.3f}".format, max_rows=MAX_TABLE_ROWS)
    )
