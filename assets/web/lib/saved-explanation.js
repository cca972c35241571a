// The entry point of a saved explanation, a single HTML file that works offline.

/** @import { Evidence, Prediction } from "./api.js" */

import { createElement, getElement, getImage, getTypedElement } from "./dom.js";
import { initEvidence, renderEvidence, renderGraph, toggleHeatMap } from "./evidence.js";
import { formatPercent } from "./format.js";

/**
 * @typedef {Prediction & {
 *   name: string, model: string, unfamiliar: boolean, captioner: string | null, image_url: string,
 *   graph_frame_html: string, evidence_by_target: Evidence[],
 * }} SavedExplanation `evidence_by_target` has the verdict's evidence, then that of each explained entity.
 */

/**
 * @param {SavedExplanation} explanation
 * @param {number} targetIndex
 */
function selectTarget(explanation, targetIndex) {
  for (const [index, button] of [...getElement("attribution-targets").children].entries()) {
    button.ariaPressed = String(index === targetIndex);
  }
  renderEvidence(explanation.evidence_by_target[targetIndex]);
  renderGraph();
}

/**
 * Renders the page, with the verdict's evidence selected.
 * @param {SavedExplanation} explanation
 */
export function renderSavedExplanation(explanation) {
  const { harm, entities, evidence_by_target: evidenceByTarget } = explanation;
  initEvidence();
  const targetLabels = [
    [harm.label, `(${formatPercent(harm.probability)} likely harmful)`, harm.intensity, harm.target]
      .filter(Boolean)
      .join(" "),
    ...entities.map(
      ({ name, role, probabilities }) => `${name}: ${role} ${formatPercent(probabilities[role])}`,
    ),
  ];
  for (const [index, label] of targetLabels.entries()) {
    const button = createElement("button", {}, label);
    button.disabled = !evidenceByTarget[index];
    button.addEventListener("click", () => selectTarget(explanation, index));
    getElement("attribution-targets").append(button);
  }
  getElement("provenance").textContent = [
    `Model ${explanation.model}. This is a model's answer, not a person's decision.`,
    explanation.unfamiliar && "The meme is unfamiliar, so the model was guessing.",
    evidenceByTarget.length < targetLabels.length &&
      "The roles are not explained, as that model was no longer in use.",
  ]
    .filter(Boolean)
    .join(" ");
  getElement("name").textContent = explanation.name;
  getElement("captioner").textContent = explanation.captioner ?? "";
  getImage("image").src = explanation.image_url;
  getTypedElement("graph", HTMLIFrameElement).srcdoc = explanation.graph_frame_html;
  getElement("reveal").addEventListener("click", () => {
    const isBlurred = getElement("image-viewport").classList.toggle("blurred");
    getElement("reveal").ariaPressed = String(!isBlurred);
  });
  getElement("heat-map-toggle").addEventListener("click", toggleHeatMap);
  getElement("graph-size").addEventListener("change", renderGraph);
  selectTarget(explanation, 0);
}
