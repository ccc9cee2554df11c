"""The parts of a self-contained HTML page. Plain strings stay text: only `Html` is markup."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape

from PIL import Image

from spineus import NOTICE, __version__

STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; max-width: 62em; margin: 2em auto;
  padding: 0 1em; }
h1 { font-size: 1.6em; margin-bottom: .1em; }
h2 { font-size: 1.15em; margin-top: 1.8em; border-bottom: 1px solid #c8cfd8; break-after: avoid; }
table { border-collapse: collapse; margin: .8em 0; font-variant-numeric: tabular-nums; }
th, td { text-align: left; vertical-align: top; padding: .25em 1em .25em 0;
  border-bottom: 1px solid #e3e7ec; }
figure { display: inline-block; vertical-align: top; margin: .6em 1em .6em 0; max-width: 100%; }
img, svg { max-width: 100%; height: auto; }
figcaption { width: 0; min-width: 100%; }
figcaption, .small { color: #515c6b; font-size: .9em; }
figure, tr, .banner { break-inside: avoid; }
.banner { padding: .6em 1em; margin: 1em 0; border-left: 6px solid; print-color-adjust: exact; }
.good { background: #e6f4ea; border-color: #1e7e34; }
.doubtful { background: #fff4d6; border-color: #b8860b; }
.failed { background: #fde8e8; border-color: #b3261e; }
"""


class Html(str):
    """Markup that is safe to put in a page as it is."""


def element(tag: str, *children: object, **attributes: object) -> Html:
    """One element. Attribute names lose a trailing underscore, and their others become dashes."""
    named = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for name, value in attributes.items()
    )
    inside = "".join(part if isinstance(part, Html) else escape(str(part)) for part in children)
    return Html(f"<{tag}{named}>" if tag == "img" else f"<{tag}{named}>{inside}</{tag}>")


def page(title: str, *parts: Html) -> str:
    """A whole document, which needs no other file and no network. Write it as UTF-8."""
    head = element(
        "head",
        Html('<meta charset="utf-8"><meta name="viewport" content="width=device-width">'),
        element("title", title),
        element("style", Html(STYLE)),
    )
    notice = element("p", f"SpineUS {__version__}. {NOTICE}", class_="small")
    body = element("body", element("h1", title), notice, *parts)
    return f"<!DOCTYPE html>\n{element('html', head, body, lang='en')}\n"


def section(heading: str, *parts: Html) -> Html:
    return element("section", element("h2", heading), *parts)


def paragraph(*parts: str) -> Html:
    return element("p", *parts)


def bullets(items: Iterable[str]) -> Html:
    return element("ul", *(element("li", item) for item in items))


def banner(verdict: str, headline: str, detail: str = "") -> Html:
    """A coloured box for a verdict: "good", "doubtful" or "failed"."""
    return element("div", element("strong", headline), " ", detail, class_=f"banner {verdict}")


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Html:
    """Floats show one decimal, and None a dash. For another format, pass text."""
    head = element("thead", element("tr", *(element("th", heading) for heading in headings)))
    return element("table", head, *(element("tr", *map(_cell, row)) for row in rows))


def facts(values: Mapping[str, object]) -> Html:
    """Names beside their values."""
    rows = (element("tr", element("th", name), _cell(value)) for name, value in values.items())
    return element("table", *rows)


def _cell(value: object) -> Html:
    if isinstance(value, float):
        value = f"{value:z.1f}"
    return element("td", "\N{EN DASH}" if value is None else value)


def figure(content: Image.Image | Html, caption: str) -> Html:
    """A picture, embedded in the page, or a plot, above its caption."""
    if isinstance(content, Image.Image):
        stream = io.BytesIO()
        content.save(stream, "PNG", compress_level=3)
        source = f"data:image/png;base64,{base64.b64encode(stream.getvalue()).decode()}"
        content = element("img", src=source, alt=caption)
    return element("figure", content, element("figcaption", caption))
