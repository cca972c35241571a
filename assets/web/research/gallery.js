// A grid of meme tiles. Thumbnails are blurred like every other image, and withdrawn memes are removed.

/** @import { MemeSummary } from "../lib/api.js" */

import * as api from "../lib/api.js";
import { createElement } from "../lib/dom.js";
import { formatConfidence } from "../lib/format.js";
import { createThumbnail } from "../lib/tiles.js";
import { bindAction, createButton } from "./components.js";
import { openInspector } from "./inspector.js";
import { showSimilarMemes } from "./navigation.js";
import { getActivePanel } from "./panels.js";

const WITHDRAWAL_POLL_INTERVAL_MS = 3000;

/** @param {MemeSummary} meme */
function createVerdictLines({ verdict, probability, provisional, label, label_source: labelSource }) {
  const predictionText =
    verdict && probability !== null
      ? `${verdict} ${formatConfidence({ label: verdict, probability })}${provisional ? " (provisional)" : ""}`
      : "no verdict";
  const isError = Boolean(verdict && label && verdict !== label);
  const icon = isError ? "✗ " : "✓ ";
  const labelText = label ? `${verdict ? icon : ""}${labelSource}: ${label}` : (labelSource ?? "no label");
  return [
    createElement(
      "span",
      { class: "badge", "data-verdict": verdict ?? "", title: "The model's verdict" },
      predictionText,
    ),
    createElement("span", { class: isError ? "error-text" : "muted", title: "The final label" }, labelText),
  ];
}

/**
 * @param {MemeSummary} meme
 * @param {number[]} galleryIds
 * @param {string} note
 */
function createTile(meme, galleryIds, note) {
  const openButton = createElement(
    "button",
    { class: "open", title: meme.name },
    createThumbnail(api.getThumbnailUrl(meme)),
    createElement("span", { class: "text" }, meme.text || meme.name),
    ...createVerdictLines(meme),
    createElement("span", { class: "tile-note" }, note),
    createElement(
      "span",
      { class: "tags" },
      ...meme.tags.map((tag) => createElement("span", { class: "chip" }, tag)),
    ),
  );
  bindAction(openButton, () => openInspector(meme.id, galleryIds));
  const similarButton = createButton("≈", () => showSimilarMemes(meme.id), {
    class: "find-similar",
    title: "Find memes like this",
    "aria-label": `Find memes like ${meme.name}`,
  });
  return createElement("li", { "data-tile": meme.id }, openButton, similarButton);
}

/**
 * Creates a gallery whose tiles open in the inspector.
 * @param {MemeSummary[]} memes
 * @param {Map<number, string>} [notesById] An extra line for each meme's tile.
 */
export function createGallery(memes, notesById) {
  const memeIds = memes.map(({ id }) => id);
  return createElement(
    "ul",
    { class: "gallery" },
    ...memes.map((meme) => createTile(meme, memeIds, notesById?.get(meme.id) ?? "")),
  );
}

/**
 * Fetches memes by id, and creates their gallery.
 * @param {number[]} memeIds
 * @param {Map<number, string>} [notesById]
 */
export const loadGallery = async (memeIds, notesById) =>
  createGallery((await api.fetchMemeSummaries(memeIds)).memes, notesById);

async function removeWithdrawnTiles() {
  const tiles = [...(getActivePanel()?.element.querySelectorAll("[data-tile]") ?? [])];
  if (!tiles.length) return;
  const memeIds = tiles.map((tile) => Number(tile.getAttribute("data-tile")));
  const response = await api.fetchWithdrawnIds(memeIds).catch(() => null);
  for (const [index, tile] of tiles.entries()) {
    if (response?.hidden_ids.includes(memeIds[index])) tile.remove();
  }
}

/** Starts removing the tiles of quarantined and purged memes from the active panel. */
export function startWithdrawalPolling() {
  setInterval(removeWithdrawnTiles, WITHDRAWAL_POLL_INTERVAL_MS);
}
