import re
import runpy
from functools import cache
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from support import ROOT


@cache
def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them: lower case, no punctuation, hyphens for spaces, and a number on each repeat."""
    found = []
    for opening, heading in pairwise(parsed(page)):
        if opening.type == "heading_open":
            text = "".join(part.content for part in heading.children)
            found.append(re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-"))
    return {f"{name}-{found[:at].count(name)}" if name in found[:at] else name for at, name in enumerate(found)}


def links(page):
    for block in parsed(page):
        for token in (block, *(block.children or ())):
            if token.type in ("html_block", "html_inline"):
                yield from re.findall(r'(?:href|src)="(.*?)"', token.content)
            yield from (token.attrs[key] for key in ("href", "src") if key in token.attrs)


def broken_links(page):
    for link in links(page):
        url = urlsplit(link)
        if url.scheme:
            continue
        target = page.parent / unquote(url.path) if url.path else page
        has_anchor = url.fragment and target.suffix == ".md"
        if not target.exists() or (has_anchor and unquote(url.fragment) not in anchors(target)):
            yield link


def test_every_link_in_the_manual_resolves():
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    assert [f"{page.relative_to(ROOT)}: {link}" for page in pages for link in broken_links(page)] == []


def test_the_api_reference_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs" / "write_api.py"))["page"]()
    assert page == (ROOT / "docs" / "api.md").read_text(encoding="utf-8"), "run `make docs`"


def test_broken_links_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A suite's `keys`\n## Twice\n## Twice\n```\n# Code\n```\n"
        "[a](#a-suites-keys) [b](page.md#twice-1) [c](https://example.org/x) `[d](code.md)`\n"
        '[e](#code) [f](gone.md) ![g](gone.png) <img src="lost.png">\n\n'
        "| x |\n|---|\n| [h](page.md#twice-2) |\n",
        encoding="utf-8",
    )
    assert list(broken_links(page)) == ["#code", "gone.md", "gone.png", "lost.png", "page.md#twice-2"]
