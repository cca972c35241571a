// The what-if dialog: counterfactual predictions, which store nothing, and corrections of the text or caption.

/** @import { Counterfactual, Prediction, ScoredEntity, TextEdits } from "../../lib/api.js" */
/** @import { DecisionDraft } from "../draft.js" */

import * as api from "../../lib/api.js";
import { pollUntilReady } from "../../lib/async.js";
import {
  createElement,
  findEventTarget,
  getButton,
  getDialog,
  getElement,
  getImage,
  getInput,
  getSelect,
  getTypedElement,
} from "../../lib/dom.js";
import { getErrorMessage } from "../../lib/errors.js";
import { getGraphConcepts, TEXT_FIELDS } from "../../lib/evidence.js";
import { formatPercent, joinWords, normalizeWhitespace } from "../../lib/format.js";
import { OPTIONS } from "../../lib/options.js";
import { hasExplanation } from "../attribution.js";
import { renderDraft } from "../draft-view.js";
import { isImageRevealed } from "../image-visibility.js";

/**
 * @typedef {object} DialogState
 * @property {DecisionDraft} draft
 * @property {number[][]} masks Each is [x1, y1, x2, y2], as fractions of the image's size.
 * @property {boolean} hasPendingRequest
 */

const DEBOUNCE_MS = 250;

/** @type {DialogState | null} */
let currentState = null;
let debounceTimerId = 0;

/** @param {"text" | "caption"} field */
const getTextArea = (field) => getTypedElement(`what-if-${field}`, HTMLTextAreaElement);

/** @param {string} message */
function showDialogStatus(message) {
  getElement("what-if-status").textContent = message;
}

/**
 * @param {DialogState} state
 * @returns {TextEdits}
 */
function getTextEdits({ draft }) {
  const editedFields = TEXT_FIELDS.filter(
    (field) => normalizeWhitespace(getTextArea(field).value) !== joinWords(draft.card.evidence[field]),
  );
  return Object.fromEntries(editedFields.map((field) => [field, getTextArea(field).value.trim()]));
}

/**
 * @param {DialogState} state
 * @returns {Counterfactual}
 */
function getCounterfactual(state) {
  const swap = [getInput("what-if-old-name").value.trim(), getInput("what-if-new-name").value.trim()];
  const dropped = getInput("what-if-dropped")
    .value.toLowerCase()
    .split(",")
    .map((concept) => concept.trim())
    .filter(Boolean);
  return { ...getTextEdits(state), swap: swap.every(Boolean) ? swap : null, masks: state.masks, dropped };
}

/** @param {DialogState} state */
function renderMasks({ masks }) {
  const rectangles = masks.map(([x1, y1, x2, y2]) => {
    const insets = [Math.min(y1, y2), 1 - Math.max(x1, x2), 1 - Math.max(y1, y2), Math.min(x1, x2)];
    return createElement("div", {
      style: `inset:${insets.map((fraction) => `${100 * fraction}%`).join(" ")}`,
    });
  });
  getElement("what-if-masks").replaceChildren(...rectangles);
}

/** @param {Prediction} prediction */
const formatVerdict = ({ harm }) => `${harm.label}, ${formatPercent(harm.probability)} likely harmful`;
/** @param {ScoredEntity} entity */
const formatRole = ({ role, probabilities }) => `${role} ${formatPercent(probabilities[role])}`;

/**
 * @param {string} label
 * @param {string} before
 * @param {string | undefined} after
 * @param {boolean | undefined} hasChanged
 */
function createResultRow(label, before, after, hasChanged) {
  return createElement(
    "tr",
    {},
    createElement("th", { scope: "row" }, label),
    createElement("td", {}, before),
    createElement("td", hasChanged ? { class: "changed" } : {}, after ?? "", hasChanged ? " (changed)" : ""),
  );
}

/**
 * @param {Prediction} before
 * @param {Prediction} [after]
 */
function renderResults(before, after) {
  getElement("what-if-results").replaceChildren(
    createResultRow(
      "Verdict",
      formatVerdict(before),
      after && formatVerdict(after),
      after && after.harm.label !== before.harm.label,
    ),
    ...before.entities.map((original, index) => {
      const modified = after?.entities[index];
      const label =
        modified && modified.name !== original.name ? `${original.name} → ${modified.name}` : original.name;
      return createResultRow(
        label,
        formatRole(original),
        modified && formatRole(modified),
        modified && modified.role !== original.role,
      );
    }),
  );
}

/** @param {DialogState} state */
function resetDialog(state) {
  const { card } = state.draft;
  for (const field of TEXT_FIELDS) getTextArea(field).value = joinWords(card.evidence[field]);
  for (const id of ["what-if-old-name", "what-if-new-name", "what-if-dropped"]) getInput(id).value = "";
  state.masks = [];
  renderMasks(state);
  getButton("what-if-save").disabled = true;
  showDialogStatus("");
  if (hasExplanation(card)) renderResults(card);
}

/**
 * Opens the dialog. A card without an explanation allows only corrections.
 * @param {DecisionDraft} draft
 */
export function openWhatIfDialog(draft) {
  const { card } = draft;
  currentState = { draft, masks: [], hasPendingRequest: false };
  getDialog("what-if").classList.toggle("correction-only", !hasExplanation(card));
  getImage("what-if-image").src = getImage("image").src;
  getInput("what-if-reveal").checked = isImageRevealed();
  getElement("what-if-names").replaceChildren(...card.entities.map(({ name }) => new Option(name)));
  getElement("what-if-concepts").replaceChildren(...getGraphConcepts().map((concept) => new Option(concept)));
  resetDialog(currentState);
  getDialog("what-if").showModal();
}

/**
 * Sends one request at a time. Input that changes during a request is sent after it.
 * @param {DialogState} state
 */
async function runCounterfactual(state) {
  const { card } = state.draft;
  if (state !== currentState || state.hasPendingRequest || !hasExplanation(card)) return;
  const counterfactual = getCounterfactual(state);
  const isOpen = () => currentState === state && getDialog("what-if").open;
  const isCurrent = () =>
    isOpen() && JSON.stringify(counterfactual) === JSON.stringify(getCounterfactual(state));
  state.hasPendingRequest = true;
  showDialogStatus("Working…");
  try {
    const response = await pollUntilReady(
      () => api.predictCounterfactual(card.prediction_id, counterfactual),
      isCurrent,
      showDialogStatus,
    );
    if (response) {
      renderResults(response.before, response.after);
      showDialogStatus(response.is_recomputed ? "Both columns are from the model now in use." : "");
    }
  } catch (error) {
    showDialogStatus(getErrorMessage(error));
  }
  state.hasPendingRequest = false;
  if (isOpen() && !isCurrent()) runCounterfactual(state);
}

/**
 * Stores `edits`, which may be empty, and requests a new analysis of the draft's meme.
 * @param {DecisionDraft} draft
 * @param {TextEdits} edits
 */
export async function saveCorrection(draft, edits) {
  await api.saveCorrection(draft.card.id, edits);
  draft.isAwaitingAnalysis = true;
  getDialog("what-if").close();
  renderDraft();
}

/** @param {PointerEvent} event */
function getImageCoordinates({ clientX, clientY }) {
  const { left, top, width, height } = getElement("what-if-masks").getBoundingClientRect();
  return [(clientX - left) / width, (clientY - top) / height].map((fraction) =>
    Math.min(1, Math.max(0, fraction)),
  );
}

/**
 * @param {DialogState} state
 * @param {PointerEvent} event
 */
function startMaskDrag(state, event) {
  const overlay = getElement("what-if-masks");
  const mask = [...getImageCoordinates(event), ...getImageCoordinates(event)];
  state.masks = [...state.masks, mask];
  overlay.setPointerCapture(event.pointerId);
  overlay.onpointermove = (moveEvent) => {
    mask.splice(2, 2, ...getImageCoordinates(moveEvent));
    renderMasks(state);
  };
  overlay.onlostpointercapture = () => {
    overlay.onpointermove = null;
    runCounterfactual(state);
  };
}

/**
 * The keyboard alternative to dragging: masks one cell of a 3×3 grid.
 * @param {DialogState} state
 */
function maskSelectedRegion(state) {
  const regionIndex = Number(getSelect("what-if-region").value);
  const row = Math.floor(regionIndex / 3);
  const column = regionIndex % 3;
  state.masks = [...state.masks, [column / 3, row / 3, (column + 1) / 3, (row + 1) / 3]];
  renderMasks(state);
  runCounterfactual(state);
}

/**
 * @param {DialogState} state
 * @param {Event} event
 */
function handleTextInput(state, event) {
  if (!findEventTarget(event, "textarea, [type=text]")) return;
  getButton("what-if-save").disabled = !Object.keys(getTextEdits(state)).length;
  clearTimeout(debounceTimerId);
  debounceTimerId = setTimeout(() => runCounterfactual(state), DEBOUNCE_MS);
}

/** @param {DialogState} state */
const submitCorrection = (state) =>
  saveCorrection(state.draft, getTextEdits(state)).catch((error) => showDialogStatus(getErrorMessage(error)));

/** Lists the mask regions, and attaches the dialog's listeners. */
export function initWhatIfDialog() {
  getSelect("what-if-region").append(
    ...OPTIONS.regions.flat().map((name, index) => new Option(name, String(index))),
  );
  getElement("what-if-masks").addEventListener(
    "pointerdown",
    (event) => currentState && startMaskDrag(currentState, event),
  );
  getElement("what-if-mask").addEventListener(
    "click",
    () => currentState && maskSelectedRegion(currentState),
  );
  getElement("what-if-reset").addEventListener("click", () => currentState && resetDialog(currentState));
  getElement("what-if-save").addEventListener("click", () => currentState && submitCorrection(currentState));
  getDialog("what-if").addEventListener(
    "input",
    (event) => currentState && handleTextInput(currentState, event),
  );
  getDialog("what-if").addEventListener("close", () => getImage("what-if-image").removeAttribute("src"));
}
