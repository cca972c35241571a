// Renders a prediction's evidence: heat map, word weights, subgraph and summary. A saved explanation inlines
// this module and its imports, so it must not send requests.

/** @import { Evidence, GraphNode, Subgraph } from "./api.js" */

import { createElement, getElement, getImage, getInput, getTypedElement } from "./dom.js";
import { formatPercent } from "./format.js";

/** @typedef {Evidence & {analysed?: boolean, provisional?: boolean}} DisplayedEvidence */

const POSITIVE_RGB = [217, 72, 15];
const NEGATIVE_RGB = [28, 126, 214];
const UNSIGNED_RGB = [112, 72, 232];
// Minimum color scales in logits. Smaller weights are noise, and must not be normalized to full intensity.
const MIN_PATCH_SCALE = 0.03;
const MIN_WORD_SCALE = 0.3;
export const TEXT_FIELDS = /** @type {const} */ (["text", "caption"]);

/** @type {Subgraph | null} */
let subgraph = null;

/** @param {number} weight */
const formatSign = (weight) => (weight > 0 ? "+" : "−");
/** @param {number} weight */
const getSignClass = (weight) => (weight > 0 ? "positive" : "negative");
/** @param {number} weight */
const getSignColor = (weight) => (weight > 0 ? POSITIVE_RGB : NEGATIVE_RGB);
const getGraphFrame = () => getTypedElement("graph", HTMLIFrameElement);

/** Returns the number of concepts that the user chose to see. */
export const getGraphSize = () => Number(getInput("graph-size").value);

/** Returns the concepts of the displayed subgraph, without its context node. */
export const getGraphConcepts = () => subgraph?.nodes.slice(1).map(({ concept }) => concept) ?? [];

/** Sizes the frame of the image and its heat map to the viewport, with the image's aspect ratio. */
export function resizeImageFrame() {
  const { naturalWidth, naturalHeight } = getImage("image");
  const { offsetWidth, offsetHeight, classList } = getElement("image-viewport");
  const axisScales = [offsetWidth / naturalWidth, offsetHeight / naturalHeight];
  const fitScale = Math.min(...axisScales);
  const scale = classList.contains("zoomed") ? Math.max(2 * fitScale, ...axisScales) : fitScale;
  const { style } = getElement("image-frame");
  style.width = `${naturalWidth * scale}px`;
  style.height = `${naturalHeight * scale}px`;
}

/** @param {Evidence} evidence */
function renderHeatMap({ heat_map: rows, is_unsigned: isUnsigned }) {
  const canvas = getTypedElement("heat-map", HTMLCanvasElement);
  canvas.width = canvas.height = rows?.length ?? 1;
  if (!rows) return;
  const weights = rows.flat();
  const maxWeight = Math.max(isUnsigned ? 0 : MIN_PATCH_SCALE, ...weights.map(Math.abs));
  const pixels = weights.flatMap((weight) => [
    ...(isUnsigned ? UNSIGNED_RGB : getSignColor(weight)),
    (200 * Math.abs(weight)) / maxWeight,
  ]);
  canvas.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(pixels), rows.length), 0, 0);
}

/**
 * @param {string} word
 * @param {number | null} weight
 * @param {number} maxWeight
 */
function createWeightedWord(word, weight, maxWeight) {
  if (weight === null)
    return createElement("span", { class: "unattributed", title: "The model never read this word" }, word);
  const intensity = Math.abs(weight) / maxWeight;
  const span = createElement("span", { title: formatSign(weight) + Math.abs(weight).toFixed(3) }, word);
  span.style.background = `rgba(${getSignColor(weight)},${0.45 * intensity})`;
  if (intensity > 0.3) span.className = getSignClass(weight);
  return span;
}

/** @param {DisplayedEvidence} evidence */
function renderWords(evidence) {
  const { text, caption, totals, analysed, provisional } = evidence;
  const maxWeight = Math.max(
    MIN_WORD_SCALE,
    ...[...text, ...caption].map(([, weight]) => Math.abs(weight ?? 0)),
  );
  for (const field of TEXT_FIELDS) {
    const children = evidence[field].flatMap(([word, weight]) => [
      totals ? createWeightedWord(word, weight, maxWeight) : word,
      " ",
    ]);
    const placeholder = createElement(
      "span",
      { class: "muted" },
      totals || (analysed && !provisional) ? "None" : "…",
    );
    getElement(field).replaceChildren(...(children.length ? children : [placeholder]));
  }
}

/** @param {GraphNode | undefined} node */
function highlightWords(node) {
  for (const field of TEXT_FIELDS) {
    for (const [index, span] of [...getElement(field).children].entries()) {
      span.classList.toggle("highlighted", Boolean(node?.words[field].includes(index)));
    }
  }
  getElement("words").querySelector(".highlighted")?.scrollIntoView({ block: "nearest" });
}

/** @param {Evidence} evidence */
function renderSummary({
  totals,
  sentences = [],
  notice,
  target_label: targetLabel,
  is_unsigned: isUnsigned,
}) {
  if (!totals) return getElement("summary-body").replaceChildren();
  const totalWeight = Object.values(totals).reduce((sum, weight) => sum + Math.abs(weight), 0) || 1;
  const contributions = Object.entries(totals).flatMap(([source, weight]) => {
    const percent = formatPercent(Math.abs(weight) / totalWeight);
    const fill = createElement("span", { class: getSignClass(weight), style: `width:${percent}` });
    return [
      createElement("span", {}, source),
      createElement("span", { class: "bar" }, fill),
      createElement("span", {}, formatSign(weight) + percent),
    ];
  });
  const legend = {
    positive: `+ towards ${targetLabel}`,
    negative: "− away from it",
    unattributed: "never read",
  };
  getElement("summary-body").replaceChildren(
    ...(notice ? [createElement("p", { class: "notice" }, notice)] : []),
    createElement(
      "div",
      { id: "sentences" },
      ...sentences.map((sentence) => createElement("p", {}, sentence)),
    ),
    createElement("div", { id: "contributions", title: "Against a blank meme" }, ...contributions),
    createElement(
      "p",
      { id: "legend", class: "muted" },
      ...Object.entries(legend).map(([className, label]) =>
        createElement("span", { class: className }, label),
      ),
      isUnsigned ? "Purple: where the model looks." : "",
    ),
  );
}

/** Posts the subgraph of the last `renderEvidence` call to the sandboxed frame. */
export function renderGraph() {
  const nodes = subgraph?.nodes.slice(0, getGraphSize() + 1) ?? [];
  const edges = subgraph?.edges.filter(({ from, to }) => Math.max(from, to) < nodes.length) ?? [];
  getElement("graph-count").textContent = subgraph ? `${nodes.length - 1} of ${subgraph.concept_count}` : "";
  const isDark = document.body.classList.contains("dark");
  getGraphFrame().contentWindow?.postMessage({ nodes, edges, isDark }, "*");
}

/** @param {boolean} isVisible */
function setHeatMapVisible(isVisible) {
  getElement("heat-map").hidden = !isVisible;
  getElement("heat-map-toggle").ariaPressed = String(isVisible);
}

/** Shows the heat map if it is hidden, and hides it otherwise. */
export const toggleHeatMap = () => setHeatMapVisible(Boolean(getElement("heat-map").hidden));

/**
 * Renders everything but the subgraph, whose layout would delay the paint. Call `renderGraph` afterwards.
 * @param {DisplayedEvidence} evidence
 */
export function renderEvidence(evidence) {
  const source = evidence.is_starter_graph
    ? "a small model-written stand-in for ConceptNet"
    : "ConceptNet, conceptnet.io, CC BY-SA 4.0";
  getElement("graph-name").textContent = evidence.is_starter_graph
    ? "Starter graph"
    : (evidence.graph ?? "Subgraph");
  getElement("graph-legend").textContent =
    `● text ■ caption ◆ neighbour · size is relevance, colour is weight · ${source}`;
  renderHeatMap(evidence);
  renderWords(evidence);
  renderSummary(evidence);
  subgraph = evidence.subgraph ?? null;
}

/** Attaches the listeners of the evidence panels. */
export function initEvidence() {
  setHeatMapVisible(true);
  getImage("image").addEventListener("load", resizeImageFrame);
  new ResizeObserver(resizeImageFrame).observe(getElement("image-viewport"));
  getGraphFrame().addEventListener("load", renderGraph);
  renderGraph(); // The frame may have loaded before this module, and needs the color scheme.
  new MutationObserver(renderGraph).observe(document.body, { attributeFilter: ["class"] });
  window.addEventListener("message", ({ source, data }) => {
    if (source === getGraphFrame().contentWindow) highlightWords(subgraph?.nodes[data.clickedNodeId]);
  });
}
