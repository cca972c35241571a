// The entry point of the review screen.

import { addLoginListener } from "../lib/api.js";
import { getElement, getSelect, openTab } from "../lib/dom.js";
import { getErrorMessage } from "../lib/errors.js";
import { initEvidence } from "../lib/evidence.js";
import { initAttribution } from "./attribution.js";
import { runCommand } from "./commands.js";
import { initBreakReminder } from "./dialogs/break-reminder.js";
import { initDuplicatesDialog } from "./dialogs/duplicates.js";
import { initFilters } from "./dialogs/filters.js";
import { initMyDecisionsDialog } from "./dialogs/my-decisions.js";
import { initSettings, loadSession } from "./dialogs/settings.js";
import { initWhatIfDialog } from "./dialogs/what-if.js";
import { initDraftView } from "./draft-view.js";
import { initImageVisibility } from "./image-visibility.js";
import { initInput } from "./input.js";
import { pollStatus } from "./polling.js";
import { extendInputDelay, getDraft } from "./state.js";
import { showWarningMessage } from "./status-bar.js";

function showImportedMemes() {
  if (getDraft()?.isEdited || !getElement("entity-name").hidden) return;
  getSelect("queue").value = "own";
  runCommand("loadNextMeme");
}

async function reloadUneditedMeme() {
  const draft = getDraft();
  if (draft && !draft.isEdited) await runCommand("openMeme", { memeId: draft.card.id });
}

/**
 * A dialog may have covered a meme that has only just appeared.
 * @param {Event} event
 */
function handleDialogClose({ target }) {
  if (target !== getElement("duplicates")) extendInputDelay();
}

/** Attaches all listeners, displays the meme of `?meme=ID` or the first of the queue, and starts polling. */
export async function startReviewScreen() {
  initSettings(reloadUneditedMeme);
  initImageVisibility();
  initBreakReminder();
  initEvidence();
  initAttribution();
  initWhatIfDialog();
  initMyDecisionsDialog();
  initDuplicatesDialog();
  initFilters(() => runCommand("loadNextMeme"));
  initDraftView();
  initInput();
  addLoginListener((isLoginRequired) => {
    getElement("log-in").hidden = !isLoginRequired;
  });
  getElement("review-screen").addEventListener("close", handleDialogClose, { capture: true });
  window.addEventListener("memedesk-imported", showImportedMemes);
  window.addEventListener("memedesk-open", async ({ detail: memeId }) => {
    await openTab("Review");
    runCommand("openMeme", { memeId });
  });

  const memeId = new URLSearchParams(location.search).get("meme");
  await loadSession().catch((error) => showWarningMessage(getErrorMessage(error)));
  await (memeId ? runCommand("openMeme", { memeId }) : runCommand("loadNextMeme"));
  pollStatus();
}
