// The review loop. One request submits a decision and returns the next meme.

/** @import { Card, CardResponse, DecisionKind, DecisionRequest, DecisionResponse } from "../lib/api.js" */

import * as api from "../lib/api.js";
import { getDialog, getElement } from "../lib/dom.js";
import { RejectedError } from "../lib/errors.js";
import { getGraphSize, renderGraph } from "../lib/evidence.js";
import { formatConfidence, joinWords } from "../lib/format.js";
import { getPolicy } from "../lib/session.js";
import { showStoredEvidence } from "./attribution.js";
import { getLastActivityTime, showBreakReminderIfDue } from "./dialogs/break-reminder.js";
import { getEmptyQueueMessage, getSelectedQueue } from "./dialogs/filters.js";
import { DecisionDraft } from "./draft.js";
import { renderDraft, requireSubmittable } from "./draft-view.js";
import { closeNameField } from "./entity-name-field.js";
import { prefetchImages, showImage } from "./image-viewer.js";
import { loadSidebar, resetSidebar } from "./sidebar.js";
import { blockInputUntil, getDraft, INPUT_DELAY_MS, runExclusive, setDraft } from "./state.js";
import { showStatusMessage, showWarningMessage } from "./status-bar.js";

// A user needs longer to notice a meme that they did not request.
const UNREQUESTED_INPUT_DELAY_MS = 750;
const DEFERRED_RENDER_DELAY_MS = 50;
const CACHE_WARMUP_DELAY_MS = 150;
const CONFIRMATION_LABELS = {
  decide: "Saved",
  adjudicate: "Saved",
  skip: "Skipped",
  escalate: "Escalated",
  quarantine: "Quarantined",
};

/** @type {Set<(memeId: number) => void>} */
const decisionListeners = new Set();
/** @type {{requestJson: string, idempotencyKey: string} | null} */
let unconfirmedRequest = null;
let displayedAt = 0;
let claimRenewedAt = 0;

/**
 * Registers a listener that receives the meme's id after each submitted decision.
 * @param {(memeId: number) => void} listener
 */
export function addDecisionListener(listener) {
  decisionListeners.add(listener);
}

/**
 * Displays a card with a new draft, or the empty-queue message if the card is null.
 * @param {CardResponse} response
 * @param {{isRequested?: boolean}} [options] `isRequested` selects the shorter input delay.
 */
export function showCard({ card, upcoming: upcomingMemes }, { isRequested = false } = {}) {
  const draft = card && new DecisionDraft(card);
  setDraft(draft);
  blockInputUntil(Infinity);
  closeNameField();
  getElement("note").blur();
  getDialog("duplicates").close();
  getDialog("what-if").close();
  getElement("card").hidden = !card;
  getElement("card").dataset.meme = String(card?.id ?? "");
  getElement("empty").hidden = Boolean(card);
  getElement("empty").textContent = getElement("announcement").textContent = card
    ? ""
    : getEmptyQueueMessage();
  const imageDecoded = showImage(card);
  if (!card) return;
  showStoredEvidence(card);
  renderDraft();
  resetSidebar(card);
  getElement("announcement").textContent = `${card.name}: ${joinWords(card.evidence.text)}`;
  imageDecoded
    .catch(() => getDraft() === draft && showWarningMessage("The picture could not be loaded."))
    .then(() => {
      if (getDraft() !== draft) return;
      displayedAt = performance.now();
      blockInputUntil(displayedAt + (isRequested ? INPUT_DELAY_MS : UNREQUESTED_INPUT_DELAY_MS));
      requestAnimationFrame(() =>
        setTimeout(() => renderDeferred(card, upcomingMemes), DEFERRED_RENDER_DELAY_MS),
      );
    });
}

/**
 * Runs after the meme is painted, because graph layout and image decoding would delay that paint.
 * @param {Card} card
 * @param {CardResponse["upcoming"]} upcomingMemes
 */
function renderDeferred(card, upcomingMemes) {
  if (getDraft()?.card !== card) return;
  renderGraph();
  loadSidebar(card);
  if (!upcomingMemes) return;
  prefetchImages(upcomingMemes.map((meme) => meme.image_url));
  // This request only warms the server's evidence cache. Its response is discarded.
  const warmCache = () => api.fetchMeme(upcomingMemes[0].id, getGraphSize()).catch(() => {});
  if (upcomingMemes.length) setTimeout(warmCache, CACHE_WARMUP_DELAY_MS);
}

/**
 * @template {CardResponse} T
 * @param {() => Promise<T>} sendRequest
 * @returns {Promise<T>}
 */
function loadCard(sendRequest, { isRequested = true } = {}) {
  return runExclusive(async () => {
    const response = await sendRequest();
    claimRenewedAt = performance.now();
    showCard(response, { isRequested: isRequested && !response.conflict });
    if (response.conflict) throw new RejectedError(response.conflict);
    return response;
  });
}

/** Claims and displays the first meme of the selected queue. */
export const loadNextMeme = () =>
  loadCard(() => api.claimNextMeme(getSelectedQueue(), getGraphSize()), { isRequested: false });

/**
 * Claims and displays one meme, and discards the current draft.
 * @param {number | string} memeId
 */
export const loadMeme = (memeId) => loadCard(() => api.claimMeme(memeId, getGraphSize()));

/**
 * Reuses the idempotency key when an unconfirmed request is retried, so the server records it once.
 * @template {CardResponse} T
 * @param {DecisionRequest | "undo"} request
 * @param {(idempotencyKey: string) => Promise<T>} sendRequest
 * @returns {Promise<T>}
 */
async function sendIdempotentRequest(request, sendRequest) {
  const requestJson = JSON.stringify(request);
  if (unconfirmedRequest?.requestJson !== requestJson) {
    // crypto.randomUUID requires a secure context.
    unconfirmedRequest = {
      requestJson,
      idempotencyKey: crypto.getRandomValues(new Uint32Array(4)).join("-"),
    };
  }
  const { idempotencyKey } = unconfirmedRequest;
  try {
    const response = await loadCard(() => sendRequest(idempotencyKey));
    unconfirmedRequest = null;
    return response;
  } catch (error) {
    if (error instanceof RejectedError) throw error;
    throw new Error("Not confirmed: the connection was lost. Your answer is still here; try again.", {
      cause: error,
    });
  }
}

/**
 * @param {Card} card
 * @param {DecisionRequest} request
 * @param {DecisionResponse} response
 */
function showConfirmation(card, { kind, labels, duplicate_ids: duplicateIds }, response) {
  const prediction = response.revealed_prediction;
  const predictionText = prediction
    ? `Model${prediction.is_provisional ? ", provisionally" : ""}: ${prediction.harm.label} ${formatConfidence(prediction.harm)}. `
    : "";
  const duplicatesText = duplicateIds?.length
    ? ` and ${response.duplicate_count} of ${duplicateIds.length} copies`
    : "";
  const verdictText = labels ? `: ${labels.harm}` : "";
  showStatusMessage(
    `${predictionText}${CONFIRMATION_LABELS[kind]} ${card.name}${duplicatesText}${verdictText}`,
    {
      isWarning: Boolean(prediction && prediction.harm.label !== labels?.harm),
    },
  );
}

/**
 * Submits a decision on the draft's meme, and displays the next meme.
 * @param {DecisionDraft} draft
 * @param {DecisionKind} kind The draft's labels are sent only if this is the card's own kind.
 * @param {number[]} [duplicateIds] The duplicates that the decision also applies to.
 */
export async function submitDecision(draft, kind, duplicateIds = []) {
  const { card } = draft;
  /** @type {DecisionRequest} */
  let request = {
    kind,
    meme_id: card.id,
    revision: card.revision,
    prediction_id: card.prediction_id,
    note: draft.note,
  };
  if (kind === card.decision_kind) {
    requireSubmittable(draft);
    request = {
      ...request,
      ...draft.getMetadata(),
      labels: draft.getLabels(),
      policy_version: getPolicy().version,
      duplicate_ids: duplicateIds,
    };
  }
  const context = {
    durationMs: Math.round(performance.now() - displayedAt),
    queue: getSelectedQueue(),
    graphSize: getGraphSize(),
  };
  const response = await sendIdempotentRequest(request, (idempotencyKey) =>
    api.submitDecision(request, { ...context, idempotencyKey }),
  );
  showConfirmation(card, request, response);
  showBreakReminderIfDue();
  for (const listener of decisionListeners) listener(card.id);
}

/** Undoes the user's last decision, and displays its meme. */
export async function undoDecision() {
  await sendIdempotentRequest("undo", (idempotencyKey) =>
    api.undoDecision(idempotencyKey, getSelectedQueue(), getGraphSize()),
  );
  showStatusMessage("Undone. Here it is again.");
}

/**
 * Renews the claim on the displayed meme after a quarter of its lease, if the user has been active since.
 * @param {number} time A `performance.now()` value.
 */
export async function renewClaimIfDue(time) {
  const draft = getDraft();
  const renewalIntervalMs = (getPolicy().lease_minutes * 60_000) / 4;
  if (draft && getLastActivityTime() > claimRenewedAt && time - claimRenewedAt > renewalIntervalMs) {
    claimRenewedAt = time;
    await api.renewClaim(draft.card.id);
  }
}
