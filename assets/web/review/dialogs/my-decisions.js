// The dialog in which a reviewer searches their own decisions, and opens one to amend it.

import * as api from "../../lib/api.js";
import { getDialog, getElement, getInput } from "../../lib/dom.js";
import { getErrorMessage } from "../../lib/errors.js";
import { formatDecision, formatLocalTime, joinParts } from "../../lib/format.js";
import { createMemeTile } from "../../lib/tiles.js";
import { getSelectedQueue } from "./filters.js";

let latestRequestId = 0;

async function loadDecisions({ append = false } = {}) {
  const list = getElement("my-decisions-list");
  const requestId = ++latestRequestId;
  const query = getInput("my-decisions-search").value;
  const response = await api.fetchOwnDecisions(
    getSelectedQueue().demo,
    query,
    append ? list.children.length : 0,
  );
  if (requestId !== latestRequestId) return;
  const tiles = response.decisions.map(({ meme, decision }) =>
    createMemeTile(
      meme,
      joinParts(meme.name, formatDecision(decision)),
      meme.text,
      joinParts(formatLocalTime(decision.created_at), decision.note),
    ),
  );
  if (append) list.append(...tiles);
  else list.replaceChildren(...tiles);
  getElement("my-decisions-more").hidden = !response.has_more;
  getElement("my-decisions-status").textContent = list.children.length
    ? "Choose one to amend it."
    : "None found.";
}

/** @param {unknown} error */
function showError(error) {
  getElement("my-decisions-status").textContent = getErrorMessage(error);
}

/** Opens the dialog on the most recent decisions. */
export function openMyDecisionsDialog() {
  getInput("my-decisions-search").value = "";
  getElement("my-decisions-list").replaceChildren();
  getDialog("my-decisions").showModal();
  return loadDecisions();
}

/** Attaches the search and pagination listeners. */
export function initMyDecisionsDialog() {
  getElement("my-decisions-search").addEventListener("input", () => loadDecisions().catch(showError));
  getElement("my-decisions-more").addEventListener("click", () =>
    loadDecisions({ append: true }).catch(showError),
  );
}
