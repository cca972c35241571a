// Polls the server for queue counts, policy changes, withdrawn memes and finished analyses.

/** @import { DecisionDraft } from "./draft.js" */

import * as api from "../lib/api.js";
import { getDialog, getElement } from "../lib/dom.js";
import { getErrorMessage } from "../lib/errors.js";
import { getGraphSize } from "../lib/evidence.js";
import { getPolicy, hasSession } from "../lib/session.js";
import { getSelectedQueue } from "./dialogs/filters.js";
import { loadSession } from "./dialogs/settings.js";
import { renderDraft } from "./draft-view.js";
import { renewClaimIfDue, showCard } from "./loop.js";
import { getDraft, isBusy } from "./state.js";
import { renderErrorBanner, renderStatus, showWarningMessage } from "./status-bar.js";

const MIN_POLL_INTERVAL_MS = 1000;
const MAX_POLL_INTERVAL_MS = 10_000;

/** @param {DecisionDraft} draft */
async function checkFullAnalysis(draft) {
  if (!draft.card.is_provisional || draft.isFullAnalysisReady) return;
  draft.isFullAnalysisReady = !(await api.fetchMeme(draft.card.id, 1)).card.is_provisional;
  if (draft.isFullAnalysisReady && getDraft() === draft) renderDraft();
}

/** @param {DecisionDraft | null} draft */
function canReplaceDraft(draft) {
  const isTyping = document.activeElement?.matches("#review-screen input[type=text]");
  const isDialogOpen = getDialog("duplicates").open || getDialog("what-if").open;
  return getDraft() === draft && !isBusy() && !draft?.isEdited && !isTyping && !isDialogOpen;
}

/**
 * Displays a new meme or a first prediction. It never replaces the user's edits, and replaces an earlier
 * prediction only if the user requested a new analysis.
 * @param {DecisionDraft | null} draft
 */
async function refreshCard(draft) {
  if (draft?.card.analysis_id && !draft.isAwaitingAnalysis) return checkFullAnalysis(draft);
  if (!canReplaceDraft(draft)) return;
  const response = await (draft
    ? api.fetchMeme(draft.card.id, getGraphSize())
    : api.claimNextMeme(getSelectedQueue(), getGraphSize()));
  const { card } = response;
  const hasChanged = draft
    ? card?.analysis_id !== draft.card.analysis_id || card?.error !== draft.card.error
    : card || getElement("empty").hidden;
  if (hasChanged && canReplaceDraft(draft)) showCard(response);
}

/** Polls once and schedules the next poll. The interval grows with the server's response time. */
export async function pollStatus() {
  const startTime = performance.now();
  const draft = getDraft();
  try {
    if (!hasSession()) await loadSession();
    const status = await api.fetchStatus(getSelectedQueue(), draft?.card.id);
    renderStatus(status);
    if (status.policy_version !== getPolicy().version) await loadSession();
    if (status.is_meme_hidden && getDraft() === draft && !isBusy()) {
      showCard({ card: null });
      showWarningMessage("That meme has just been quarantined or purged.");
    }
    await refreshCard(getDraft());
    await renewClaimIfDue(startTime);
  } catch (error) {
    renderErrorBanner([getErrorMessage(error)]);
  }
  const elapsedMs = performance.now() - startTime;
  setTimeout(pollStatus, Math.min(MAX_POLL_INTERVAL_MS, Math.max(MIN_POLL_INTERVAL_MS, 10 * elapsedMs)));
}
