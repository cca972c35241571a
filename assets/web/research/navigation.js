// Opens the Memes tab on a filter from any research tab.

/** @import { MemeFilter } from "../lib/api.js" */

import { openTab } from "../lib/dom.js";
import { getActivePanel, isPanelActive, refreshActivePanel } from "./panels.js";

/** @type {MemeFilter | null} */
let pendingFilter = null;

/**
 * Lists the memes that match `filter` in the Memes tab.
 * @param {MemeFilter} filter
 */
export function showInMemesTab(filter) {
  pendingFilter = filter;
  return isPanelActive("memes-panel") ? refreshActivePanel() : openTab("Memes");
}

/**
 * Lists the nearest neighbors of a meme in the Memes tab.
 * @param {number} memeId
 */
export function showSimilarMemes(memeId) {
  const demo = getActivePanel()?.controller.isDemoSelected?.() ?? false;
  return showInMemesTab({ like: memeId, title: `Like meme #${memeId}`, demo });
}

/** Returns and clears the filter of the last `showInMemesTab` call. */
export function takePendingFilter() {
  const filter = pendingFilter;
  pendingFilter = null;
  return filter;
}
