// Selects the attribution target, which is the verdict or one entity's role, and loads its evidence.

/** @import { Card, Evidence } from "../lib/api.js" */
/** @import { DecisionDraft } from "./draft.js" */

import * as api from "../lib/api.js";
import { pollUntilReady } from "../lib/async.js";
import { downloadFile, getButton, getElement, getSelect } from "../lib/dom.js";
import { getErrorMessage, RejectedError } from "../lib/errors.js";
import { getGraphSize, renderEvidence, renderGraph } from "../lib/evidence.js";
import { OPTIONS } from "../lib/options.js";
import { getDraft } from "./state.js";
import { showStatusMessage, showWarningMessage } from "./status-bar.js";

/** @typedef {{card: Card, entityName: string | null}} AttributionTarget A null `entityName` is the verdict. */

const OBJECT_URL_LIFETIME_MS = 60_000;

/** @type {AttributionTarget | null} */
let currentTarget = null;

/**
 * Returns whether the card has a full prediction that the user may see.
 * @param {Card} card
 * @returns {card is Card & api.Prediction & {prediction_id: number}}
 */
export const hasExplanation = (card) => Boolean(card.prediction_id) && !card.is_provisional;

/** @param {string} message */
function showExplanationStatus(message, { offerReanalysis = false } = {}) {
  getElement("explanation-status").textContent = message;
  getElement("explanation-status").hidden = !message;
  getElement("analyse-again").hidden = !offerReanalysis;
}

/** @param {AttributionTarget} target */
function setTarget(target) {
  currentTarget = target;
  const label = getElement("attribution-target");
  label.textContent = label.title = target.entityName ?? "this verdict";
  getElement("explain-verdict").hidden = target.entityName === null;
  getSelect("method").disabled = getButton("save-explanation").disabled = !hasExplanation(target.card);
  showExplanationStatus("");
}

/**
 * Renders a new card's stored evidence for the verdict, except its subgraph.
 * @param {Card} card
 */
export function showStoredEvidence(card) {
  getSelect("method").selectedIndex = 0;
  getElement("text-source").textContent = card.text_source ?? "";
  const isFullyAnalysed = card.analysis_id !== null && !card.is_provisional;
  getElement("captioner").textContent =
    card.captioner ?? (isFullyAnalysed ? "none: the captioner gave no caption" : "");
  setTarget({ card, entityName: null });
  renderEvidence(card.evidence);
}

/** @param {Evidence} evidence */
function replaceEvidence(evidence) {
  showExplanationStatus("");
  renderEvidence(evidence);
  renderGraph();
}

/**
 * Loads and renders the evidence for an entity's role or, if `entityName` is null, for the verdict.
 * @param {string | null} entityName
 * @param {{keepEvidence?: boolean}} [options] `keepEvidence` leaves the old evidence visible while loading.
 */
export async function explainTarget(entityName, { keepEvidence = false } = {}) {
  const card = currentTarget?.card;
  if (!card || !hasExplanation(card)) return;
  const target = { card, entityName };
  setTarget(target);
  // The previous target's evidence must not appear under the new target's name.
  if (!keepEvidence) replaceEvidence({ ...card.evidence, totals: null, heat_map: null, subgraph: null });
  const method = getSelect("method").value;
  const graphSize = getGraphSize();
  try {
    const response = await pollUntilReady(
      () => api.fetchEvidence(card.prediction_id, entityName, method, graphSize),
      () => currentTarget === target && getDraft()?.card === card,
      showExplanationStatus,
    );
    if (response) replaceEvidence(response.evidence);
  } catch (error) {
    if (currentTarget !== target) return;
    showExplanationStatus(getErrorMessage(error), { offerReanalysis: error instanceof RejectedError });
  }
}

/**
 * Explains the selected entity, or the verdict if the reviewer added or renamed that entity.
 * @param {DecisionDraft} draft
 */
export function explainSelectedEntity(draft) {
  const name = draft.entities[draft.selectedIndex]?.name;
  const entityName = draft.card.entities.some((entity) => entity.name === name) ? name : null;
  if (entityName !== currentTarget?.entityName) explainTarget(entityName);
}

/**
 * Downloads the card's explanation as one HTML file.
 * @param {Card} card
 */
export async function saveExplanation(card) {
  if (!hasExplanation(card)) throw new RejectedError("There is no explanation on screen to save.");
  const response = await pollUntilReady(
    () => api.fetchExplanationPage(card.prediction_id),
    () => getDraft()?.card === card,
    showStatusMessage,
  );
  if (!response) return showWarningMessage("The explanation was not saved, as you moved on.");
  const url = URL.createObjectURL(new Blob([response.html], { type: "text/html" }));
  const fileName = `explanation-${card.id}.html`;
  downloadFile(url, fileName);
  setTimeout(() => URL.revokeObjectURL(url), OBJECT_URL_LIFETIME_MS);
  showStatusMessage(`Saved ${fileName}`);
}

/** Lists the attribution methods, and reloads the evidence when the method or the graph size changes. */
export function initAttribution() {
  const methodSelect = getSelect("method");
  const getEntityName = () => currentTarget?.entityName ?? null;
  methodSelect.append(
    ...Object.entries(OPTIONS.attributionMethods).map(([name, label]) => new Option(label, name)),
  );
  methodSelect.addEventListener("change", () => explainTarget(getEntityName()));
  getElement("graph-size").addEventListener("change", () =>
    explainTarget(getEntityName(), { keepEvidence: true }),
  );
}
