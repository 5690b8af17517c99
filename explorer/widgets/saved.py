"""An explanation as one HTML file that needs no server and no internet."""

import json
from base64 import b64encode
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from explorer.widgets.files import ASSETS, HERE, read
from explorer.widgets.graph import VIS_NETWORK


def saved_page(graph: dict[str, Any] | None, table: dict[str, Any], **sentences: str) -> str:
    """`sentences` are the title, subtitle, finding and note, as plain text."""
    data = {"graph": graph and graph | {"library": _inline(VIS_NETWORK)}, "table": table}
    return Template(read(HERE / "saved.html")).substitute(
        {name: escape(words) for name, words in sentences.items()},
        styles=read(ASSETS / "styles.css"),
        graph_script=_inline(HERE / "graph.js"),
        table_script=_inline(HERE / "table.js"),
        data=json.dumps(data).replace("<", "\\u003c"),  # a name must not be able to close the script
    )


def _inline(script: Path) -> str:
    return f"data:text/javascript;charset=utf-8;base64,{b64encode(script.read_bytes()).decode()}"
