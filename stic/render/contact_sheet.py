"""A batch on one self-contained web page, least confident first."""

import io
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path

from PIL import Image

from planes.finder import mean_confidence
from planes.geometry import Finding
from stic import files

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>stic-planes results</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width"><style>
body{font:14px system-ui,sans-serif;background:#101418;color:#dde3ea;margin:24px}
main{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(820px,100%),1fr));gap:16px}
article{background:#1a2027;border-radius:8px;padding:12px;content-visibility:auto;contain-intrinsic-size:auto 400px}
h2{font-size:15px;margin:0 0 8px;overflow-wrap:anywhere}
img{width:100%} p{margin:6px 0 0;color:#9aa7b4} .error{color:#ff9b8f}</style>
<h1>stic-planes results</h1>"""


@dataclass(frozen=True)
class Card:
    """One file of the batch. Only one that is `done` has findings and a preview."""

    name: str
    status: str
    message: str
    findings: Sequence[Finding]
    preview: Path


def preview_of(overview: Path) -> bytes:
    """A small JPEG. It is made with the volume's results, so that each new sheet need only copy it."""
    with Image.open(overview) as image:
        image.reduce(2).save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def _doubt(card: Card) -> tuple[bool, float]:
    return card.status == "skipped", mean_confidence(card.findings) or 0 if card.findings else -1


def write_contact_sheet(path: Path, cards: Sequence[Card]) -> None:
    found = Counter("found" if finding else "not found" for card in cards for finding in card.findings)
    failed = Counter(card.status for card in cards if not card.findings)
    counts = [f"{count} views {status}" for status, count in found.items()]
    counts += [f"{count} {status}" for status, count in failed.items()]
    with files.replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(f"{_HEAD}<p>{len(cards)} files, least confident first: {', '.join(counts)}.")
        page.write(" Research use only.</p><br><main>")
        for card in sorted(cards, key=_doubt):
            page.write(f"<article><h2>{escape(card.name)}</h2>{_body(card)}</article>\n")
        page.write("</main></html>")


def _body(card: Card) -> str:
    if not card.findings:
        return f'<p class="{card.status}">{card.status}: {escape(card.message)}</p>'
    notes = (f"{found.view} {found.confidence:.2f}" if found else f"{found.view} not found" for found in card.findings)
    source = f"data:image/jpeg;base64,{b64encode(card.preview.read_bytes()).decode()}"
    return f'<img alt="The views" src="{source}"><p>{escape(" · ".join(notes))}</p>'
