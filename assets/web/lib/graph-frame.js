// Runs in the sandboxed frame, and renders each network that the parent page posts. The frame has an opaque
// origin and cannot fetch modules, so this one is inlined and imports only types.

/** @import { GraphNode, Subgraph } from "./api.js" */

const LIGHT_COLORS = { text: "#1b1b22", mutedText: "#5c5c6b", background: "#ffffff", edge: "#c3c3cd" };
const DARK_COLORS = { text: "#ececf1", mutedText: "#a6a6b3", background: "#1c1c22", edge: "#55555f" };

const container = /** @type {HTMLElement} */ (document.getElementById("graph"));
const network = new vis.Network(
  container,
  {},
  { edges: { smooth: false }, interaction: { tooltipDelay: 100 } },
);
let nodeDataSet = new vis.DataSet([]);

/**
 * Positions a node on a spiral, so that the layout of a graph is deterministic.
 * @param {GraphNode} node
 * @param {number} index
 */
function addInitialPosition(node, index) {
  const radius = 45 * Math.sqrt(index);
  return { ...node, x: radius * Math.cos(2.4 * index), y: radius * Math.sin(2.4 * index) };
}

/** @param {Pick<Subgraph, "nodes" | "edges"> & {isDark: boolean}} message */
function renderNetwork({ nodes, edges, isDark }) {
  // A frame whose color scheme differs from its parent's is painted opaque.
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
  const colors = isDark ? DARK_COLORS : LIGHT_COLORS;
  const font = { face: "system-ui", strokeWidth: 3, strokeColor: colors.background };
  network.setOptions({
    nodes: { font: { ...font, color: colors.text, size: 17 } },
    edges: {
      color: { color: colors.edge },
      font: { ...font, color: colors.mutedText, size: 11, align: "middle" },
      arrows: { to: { scaleFactor: 0.4 } },
    },
    layout: { improvedLayout: false, randomSeed: 1 },
    physics: {
      enabled: true,
      barnesHut: { gravitationalConstant: -3200, springLength: 80, centralGravity: 0.5 },
      stabilization: { iterations: 150, updateInterval: 150 },
    },
  });
  nodeDataSet = new vis.DataSet(nodes.map(addInitialPosition));
  network.setData({ nodes: nodeDataSet, edges });
  container.dataset.nodes = String(nodes.length);
}

/** Scales the circular layout horizontally, because the frame and the labels are wide. */
function stretchLayout() {
  network.setOptions({ physics: false });
  const xScale = Math.min(2, Math.max(1, innerWidth / innerHeight));
  const positions = network.getPositions();
  // One batched update, because moveNode redraws the whole graph for each node.
  nodeDataSet.update(
    nodeDataSet.getIds().map((id) => ({ id, x: positions[id].x * xScale, y: positions[id].y })),
  );
  network.fit();
}

window.addEventListener("message", ({ source, data }) => {
  if (source === window.parent) renderNetwork(data);
});
network.on("stabilizationIterationsDone", stretchLayout);
network.on("click", ({ nodes }) => window.parent.postMessage({ clickedNodeId: nodes[0] }, "*"));
network.on("resize", () => network.fit());
// The canvas has no DOM nodes, so browser tests and benchmarks read positions and events from this.
Object.assign(window, { network });
