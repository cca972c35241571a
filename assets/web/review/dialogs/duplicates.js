// The dialog that applies one decision to a meme and to the duplicates that the reviewer confirms.

/** @import { DecisionDraft } from "../draft.js" */

import * as api from "../../lib/api.js";
import { createElement, getDialog, getElement } from "../../lib/dom.js";
import { RejectedError } from "../../lib/errors.js";
import { formatDecision, formatDuplicateCount } from "../../lib/format.js";
import { createThumbnail, createTileText } from "../../lib/tiles.js";
import { requireSubmittable } from "../draft-view.js";
import { extendInputDelay, runExclusive } from "../state.js";

const getCheckedIds = () =>
  [...getElement("duplicate-list").querySelectorAll("input")]
    .filter((checkbox) => checkbox.checked)
    .flatMap((checkbox) => checkbox.value.split(",").map(Number));

function renderConfirmButton() {
  getElement("confirm-duplicates-label").textContent =
    `Save for this meme and ${formatDuplicateCount(getCheckedIds().length)}`;
}

/**
 * @param {number[]} memeIds
 * @param {...HTMLElement} children
 */
function createCheckboxTile(memeIds, ...children) {
  const checkbox = createElement("input", { type: "checkbox", value: memeIds.join(), checked: "" });
  return createElement("li", {}, createElement("label", { class: "tile" }, checkbox, ...children));
}

/**
 * Lists the undecided duplicates of the draft's meme, all checked.
 * @param {DecisionDraft} draft
 * @throws {RejectedError} If the draft cannot be submitted, or there are no such duplicates.
 */
export async function openDuplicatesDialog(draft) {
  requireSubmittable(draft);
  // Without the lock, an Enter before the dialog opens would submit the meme without its duplicates.
  const { duplicates, unlisted_ids: unlistedIds } = await runExclusive(() =>
    api.fetchDuplicates(draft.card.id),
  );
  if (!duplicates.length) throw new RejectedError("This meme has no copies that wait.");
  const tiles = duplicates.map(({ id, thumbnail_url: thumbnailUrl, name, text }) =>
    createCheckboxTile([id], createThumbnail(thumbnailUrl), createTileText(name, text)),
  );
  if (unlistedIds.length) {
    tiles.unshift(
      createCheckboxTile(
        unlistedIds,
        createTileText(formatDuplicateCount(unlistedIds.length), "Beyond those listed here"),
      ),
    );
  }
  getElement("duplicate-list").replaceChildren(...tiles);
  getElement("duplicates-decision").textContent = formatDecision(draft);
  renderConfirmButton();
  getDialog("duplicates").showModal();
  getElement("confirm-duplicates").focus();
  extendInputDelay();
}

/** Closes the dialog, and returns the ids of the checked duplicates. */
export function closeDuplicatesDialog() {
  getDialog("duplicates").close();
  return getCheckedIds();
}

/** Keeps the count on the confirm button current. */
export function initDuplicatesDialog() {
  getElement("duplicate-list").addEventListener("change", renderConfirmButton);
}
