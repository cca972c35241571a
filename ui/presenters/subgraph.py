"""The pyvis subgraph. Its library loads once, in a sandboxed frame, to which each network is posted."""

from functools import cache
from importlib.resources import files
from typing import Any

from memedesk.core.domain.explanation import Explanation
from memedesk.explain.summary import format_relation
from memedesk.ui.presenters.web_assets import read_web_files
from pyvis.network import Network

SHAPES_BY_KIND = {"context": "star", "text": "dot", "caption": "square", "neighbour": "diamond"}
POSITIVE_RGB, NEGATIVE_RGB = (217, 72, 15), (28, 126, 214)


@cache
def render_frame_page() -> str:
    """Return an HTML document with vis-network and the frame's script inlined. The result is cached."""
    library = files("pyvis").joinpath("templates/lib/vis-9.1.2/vis-network.min.js").read_text("utf-8")
    script = read_web_files("lib/graph-frame.js")
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8"><title>Subgraph</title>'
        '<body style="margin:0;overflow:hidden"><div id="graph" style="height:100vh"></div>'
        f'<script>{library}</script><script type="module">{script}</script>'
    )


def _get_word_indices(explanation: Explanation, size: int) -> list[dict[str, list[int]]]:
    """Return the indices of the words that name each node. A neighbour inherits those of its parent."""
    words = [{"text": node.text_words, "caption": node.caption_words} for node in explanation.nodes[:size]]
    for start, _, end in explanation.links:
        parent_index, child_index = sorted((start, end))
        if child_index < len(words) and explanation.nodes[child_index].kind == "neighbour":
            words[child_index] = words[parent_index]
    return words


def build_subgraph(explanation: Explanation, size: int) -> dict[str, Any]:
    """Return vis-network's data for the context node and the `size` most important concepts."""
    nodes = explanation.nodes[: size + 1]
    max_weight = max((abs(node.weight) for node in nodes[1:]), default=0) or 1
    network, words = Network(directed=True), _get_word_indices(explanation, len(nodes))
    for index, node in enumerate(nodes):
        rgb = ",".join(map(str, POSITIVE_RGB if node.weight > 0 else NEGATIVE_RGB))
        fill = f"rgba({rgb},{0.15 + 0.85 * min(1, abs(node.weight) / max_weight):.2f})"
        network.add_node(
            index,
            label=f"{node.concept} {'+' if node.weight > 0 else '−'}" if index else node.concept,
            shape=SHAPES_BY_KIND[node.kind],
            color={"background": fill, "border": f"rgb({rgb})"},  # type: ignore
            concept=node.concept,
            words=words[index],
            size=6 + 10 * max(node.relevance, 0),
            title=f"{node.concept}: {node.kind}, relevance {node.relevance:.2f}, weight {node.weight:+.4f}",
        )
    for start, relation, end in explanation.links:
        if max(start, end) < len(nodes):
            style = {"label": format_relation(relation)} if start else {"dashes": True, "arrows": ""}
            network.add_edge(start, end, **style)
    return {"nodes": network.nodes, "edges": network.edges, "concept_count": len(explanation.nodes) - 1}
