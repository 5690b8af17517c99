"""A layered graph to zoom and click. pyvis holds the data; its HTML template is unsafe and needs the internet."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyvis.network
from streamlit.components.v1 import declare_component

import core
from explorer.widgets import text
from explorer.widgets.files import component, on_event

VIS_NETWORK = Path(pyvis.__file__).parent / "lib" / "vis-9.1.2" / "vis-network.min.js"
_mount = component("graph")
_ROW, _LABEL_HEIGHT = 42, 14
# By the number of columns: each one's width, and the gap after it.
_COLUMNS = {
    2: ((170, 110), (160, 0)),
    3: ((140, 100), (140, 100), (190, 0)),
    4: ((46, 52), (172, 76), (116, 72), (116, 0)),
}


def graph(
    diagram: core.Diagram, key: str, selected: str, on_select: Callable[[str], object], shaded: bool = False
) -> None:
    """`on_select` is given a part's key, or "" for a click on the background."""
    # Never mounted: declaring it makes Streamlit serve the folder, so the browser fetches vis-network just once.
    served = declare_component("vis", path=VIS_NETWORK.parent)
    data = graph_data(diagram, shaded) | {"library": f"component/{served.name}/{VIS_NETWORK.name}"}
    _mount(key=key, data=data | {"selected": selected}, on_clicked_change=on_event(key, "clicked", on_select))


def graph_data(diagram: core.Diagram, shaded: bool = False) -> dict[str, Any]:
    """What graph.js draws. Width shows attention; colour shows the sign of a value and, if `shaded`, its size."""
    nodes = [part for part in diagram.parts.values() if part.kind != "edge"]
    edges = sorted((part for part in diagram.parts.values() if part.kind == "edge"), key=lambda edge: -edge.attention)
    columns, network = _COLUMNS[max(node.column for node in nodes) + 1], pyvis.network.Network(directed=True)
    for node in nodes:
        left, width, y = sum(map(sum, columns[: node.column])), columns[node.column][0], node.row * _ROW
        look = {"kind": "subject" if node.key == diagram.subject else node.kind, "span": width, "strands": node.strands}
        network.add_node(node.key, node.label, "custom", x=left + width / 2, y=y, title=node.label, **look)
        # Edges run between unseen points on the sides of nodes, so that they and their labels stay in the gaps.
        for side, x in ("in", left), ("out", left + width):
            network.add_node(f"{side} {node.key}", " ", "dot", x=x, y=y, size=0.01, borderWidth=0)
    most_attention = max(edge.attention for edge in edges) or 1
    most_value = max(abs(edge.value) for edge in edges) or 1
    labelled: list[tuple[int, float]] = []
    for edge in edges:
        source, target = diagram.parts[edge.source], diagram.parts[edge.target]
        middle = (source.row + target.row) / 2 * _ROW
        has_room = all(column != source.column or abs(y - middle) >= _LABEL_HEIGHT for column, y in labelled)
        labelled += [(source.column, middle)] * has_room
        network.add_edge(
            f"out {edge.source}",
            f"in {edge.target}",
            id=edge.key,
            label=edge.label if has_room else "",
            title=edge.label + (f" · {text.percent(edge.attention)} of the attention" if edge.attention else ""),
            width=1.2 + 7 * edge.attention / most_attention,
            widthConstraint={"maximum": columns[source.column][1] - 6},
            arrows="",
            strands=edge.strands,
            against=edge.value < 0,
            strength=0.12 + 0.88 * abs(edge.value) / most_value if shaded else 0.5,
        )
    height = max(3, max(node.row for node in nodes) - min(node.row for node in nodes) + 1) * _ROW + 12
    size = {"width": sum(map(sum, columns)), "height": height}
    return {"nodes": network.nodes, "edges": network.edges, "weighted": bool(edges[0].attention), **size}
