// Shows a meme from a research tab in the review screen, as an overlay with navigation and annotations.

/** @import { AnnotationsResponse } from "../lib/api.js" */
/** @import { DecisionDraft } from "../review/draft.js" */

import * as api from "../lib/api.js";
import { sleep } from "../lib/async.js";
import {
  createElement,
  findEventTarget,
  getButton,
  getElement,
  getForm,
  getInput,
  queryElement,
  requireElement,
} from "../lib/dom.js";
import { getErrorMessage, RejectedError } from "../lib/errors.js";
import { formatLocalTime, joinParts } from "../lib/format.js";
import { runCommand, setSkipOverride } from "../review/commands.js";
import { addDecisionListener, loadMeme } from "../review/loop.js";
import { getDraft, isBusy } from "../review/state.js";
import { showStatusMessage, showWarningMessage } from "../review/status-bar.js";
import { showSimilarMemes } from "./navigation.js";
import { getActivePanel, refreshActivePanel, runAndReportErrors, showPanelMessage } from "./panels.js";

const BUSY_POLL_INTERVAL_MS = 20;
/** @type {Record<string, string>} */
const BUTTON_IDS_BY_KEY = {
  Escape: "inspector-back",
  ArrowLeft: "inspector-previous",
  ArrowRight: "inspector-next",
};

/** @type {number[] | null} The list that the arrow keys step through. Null while the inspector is closed. */
let memeIds = null;
/** @type {DecisionDraft | null} The draft whose unsaved edits the user has been warned about. */
let warnedDraft = null;
/** @type {Element | null} */
let previouslyFocused = null;

const getOverlay = () =>
  requireElement(getElement("review-screen").closest("[role=tabpanel]"), HTMLElement, "the Review tab panel");

/** @param {AnnotationsResponse} response */
function renderAnnotations({ meme, annotations }) {
  if (!memeIds || !meme || meme.id !== getDraft()?.card.id) return;
  const label = meme.label ? `${meme.label} (${meme.label_source})` : (meme.label_source ?? "none");
  getElement("inspector-label").textContent = `Final label: ${label}`;
  const chips = annotations.map(({ id, tag, note, author, created_at: createdAt }) => {
    const removeButton = createElement("button", { "aria-label": `Remove ${tag ?? "this note"}` }, "✕");
    removeButton.addEventListener("click", () =>
      updateAnnotations((memeId) => api.removeAnnotation(memeId, id)),
    );
    const attributes = { class: "chip", title: joinParts(author, formatLocalTime(createdAt)) };
    return createElement("li", attributes, createElement("b", {}, tag ?? ""), note ?? "", removeButton);
  });
  getElement("inspector-notes").replaceChildren(...chips);
}

/**
 * Sends a request for the displayed meme, renders the response, and returns whether it succeeded.
 * @param {(memeId: number) => Promise<AnnotationsResponse>} sendRequest
 */
async function updateAnnotations(sendRequest) {
  const draft = getDraft();
  if (!draft) return false;
  try {
    renderAnnotations(await sendRequest(draft.card.id));
    return true;
  } catch (error) {
    showWarningMessage(getErrorMessage(error));
    return false;
  }
}

/** Follows the displayed meme, which an undo or a precedent can change to one outside the list. */
function renderInspector() {
  const draft = getDraft();
  if (!memeIds || !draft || getOverlay().dataset.inspecting === "loading") return;
  const index = memeIds.indexOf(draft.card.id);
  getElement("inspector-position").textContent =
    index < 0 ? "Not in the list" : `${index + 1} of ${memeIds.length}`;
  getButton("inspector-previous").disabled = index <= 0;
  getButton("inspector-next").disabled = index === memeIds.length - 1;
  getElement("inspector-label").textContent = "";
  getElement("inspector-notes").replaceChildren();
  updateAnnotations(api.fetchAnnotations);
}

/** @param {number[] | null} newMemeIds */
function setMemeIds(newMemeIds) {
  memeIds = newMemeIds;
  const isOpen = Boolean(memeIds);
  getElement("inspector").hidden = !isOpen;
  getOverlay().toggleAttribute("data-inspecting", isOpen);
  getActivePanel()?.element.toggleAttribute("inert", isOpen);
  queryElement(document, ".tab-wrapper", HTMLElement).inert = isOpen;
  // Skipping a meme in a list must not move it to the back of the review queue.
  setSkipOverride(isOpen ? () => confirmNavigation() && stepFrom(getDraft()?.card.id, 1) : null);
}

/** @param {number} memeId */
async function showMeme(memeId) {
  getOverlay().dataset.inspecting = "loading";
  try {
    while (isBusy()) await sleep(BUSY_POLL_INTERVAL_MS);
    await loadMeme(memeId);
    if (memeIds) getOverlay().dataset.inspecting = "";
    renderInspector();
  } catch (error) {
    closeInspector();
    showPanelMessage(getErrorMessage(error), { isWarning: true });
  }
}

/**
 * Opens the inspector on one meme of a list.
 * @param {number} memeId
 * @param {number[]} listIds
 * @throws {RejectedError} If the review screen has unsaved edits.
 */
export function openInspector(memeId, listIds) {
  if (getDraft()?.isEdited)
    throw new RejectedError("The Review tab has a change that is not saved. Save or skip that meme first.");
  previouslyFocused = document.activeElement;
  setMemeIds(listIds);
  showStatusMessage("Enter saves, and goes on to the next in the list.");
  return showMeme(memeId);
}

function closeInspector() {
  setMemeIds(null);
  if (previouslyFocused instanceof HTMLElement) previouslyFocused.focus({ preventScroll: true });
  runCommand("loadNextMeme");
  refreshActivePanel();
}

/** Returns whether the user may leave the meme. With unsaved edits, the first attempt only warns. */
function confirmNavigation() {
  if (isBusy()) return false;
  const draft = getDraft();
  if (!draft?.isEdited || warnedDraft === draft) return true;
  warnedDraft = draft;
  showWarningMessage("Not saved yet. Enter saves; do that again to discard your changes.");
  return false;
}

/**
 * Shows the meme at `offset` from `memeId`, or closes the inspector past either end of the list.
 * @param {number | undefined} memeId
 * @param {1 | -1} offset
 */
function stepFrom(memeId, offset) {
  if (!memeIds) return;
  const nextId = memeIds[(memeId === undefined ? -1 : memeIds.indexOf(memeId)) + offset];
  return nextId ? showMeme(nextId) : closeInspector();
}

function findSimilarMemes() {
  const draft = getDraft();
  if (!draft) return;
  closeInspector();
  runAndReportErrors(() => showSimilarMemes(draft.card.id));
}

/**
 * @param {string} id
 * @param {() => unknown} navigate
 */
function bindNavigationButton(id, navigate) {
  const button = getButton(id);
  button.addEventListener("click", () => {
    button.blur();
    if (confirmNavigation()) navigate();
  });
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  if (!memeIds || getElement("review-screen").querySelector("dialog[open]")) return;
  const isTyping = Boolean(findEventTarget(event, "input, select, textarea"));
  if (isTyping && event.key === "Enter" && findEventTarget(event, "#inspector"))
    return event.stopPropagation();
  const buttonId = BUTTON_IDS_BY_KEY[event.key];
  if (buttonId && !isTyping && !event.repeat && !event.altKey) getButton(buttonId).click();
}

/** @param {SubmitEvent} event */
async function submitAnnotation(event) {
  event.preventDefault();
  const tag = getInput("inspector-tag").value;
  const note = getInput("inspector-note").value;
  if (!(await updateAnnotations((memeId) => api.addAnnotation(memeId, tag, note)))) return;
  getForm("inspector-form").reset();
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/** Attaches the inspector's listeners. */
export function initInspector() {
  bindNavigationButton("inspector-back", closeInspector);
  bindNavigationButton("inspector-previous", () => stepFrom(getDraft()?.card.id, -1));
  bindNavigationButton("inspector-next", () => stepFrom(getDraft()?.card.id, 1));
  bindNavigationButton("inspector-similar", findSimilarMemes);
  // The capture phase precedes the review screen's handler, which closes its fields on Escape.
  document.addEventListener("keydown", handleKeyDown, { capture: true });
  getForm("inspector-form").addEventListener("submit", submitAnnotation);
  addDecisionListener((memeId) => stepFrom(memeId, 1));
  new MutationObserver(renderInspector).observe(getElement("card"), { attributeFilter: ["data-meme"] });
}
