"""A batch on one self-contained web page, least confident first."""

import io
from base64 import b64encode
from collections import Counter
from html import escape
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from PIL import Image

from stic import files
from stic.workflows.report import OVERVIEW

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8"><title>stic-planes results</title>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width"><style>
body{font:14px system-ui,sans-serif;background:#101418;color:#dde3ea;margin:24px}
main{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(560px,100%),1fr));gap:16px}
article{background:#1a2027;border-radius:8px;padding:12px} h2{font-size:15px;margin:0 0 8px;overflow-wrap:anywhere}
img{width:100%} p{margin:6px 0 0;color:#9aa7b4} .error{color:#ff9b8f}</style>
<h1>stic-planes results</h1>"""


def _doubt(rows: list[dict[str, Any]]) -> tuple[bool, float]:
    return rows[0]["status"] == "skipped", min(row.get("confidence", -1) for row in rows)


def write_contact_sheet(out: Path, rows: list[dict[str, Any]]) -> None:
    volumes = sorted((list(group) for _, group in groupby(rows, itemgetter("volume"))), key=_doubt)
    counts = ", ".join(f"{count} {status}" for status, count in Counter(row["status"] for row in rows).items())
    with files.replacing(out / "index.html") as draft, draft.open("w", encoding="utf-8", errors="replace") as page:
        page.write(
            f"{_HEAD}<p>{len(volumes)} files, least confident first. Views: {counts}. Research use only.</p><br><main>"
        )
        for group in volumes:
            page.write(f"<article><h2>{escape(group[0]['volume'])}</h2>{_body(out, group)}</article>\n")
        page.write("</main></html>")


def _body(out: Path, rows: list[dict[str, Any]]) -> str:
    first = rows[0]
    if "folder" not in first:
        return f'<p class="{first["status"]}">{first["status"]}: {escape(first["message"])}</p>'
    with Image.open(out / first["folder"] / OVERVIEW) as overview:
        overview.resize((overview.width * 2 // 3, overview.height * 2 // 3)).save(
            jpeg := io.BytesIO(), "JPEG", quality=80
        )
    notes = (f"{r['view']} {r['confidence']:.2f}" if r["status"] == "found" else f"{r['view']} not found" for r in rows)
    source = f"data:image/jpeg;base64,{b64encode(jpeg.getvalue()).decode()}"
    return f'<img alt="The views" src="{source}"><p>{escape(" · ".join(notes))}</p>'
