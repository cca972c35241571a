// List items that show a meme as a thumbnail with lines of text.

import { createElement } from "./dom.js";

/**
 * Creates a thumbnail, which the style sheets blur until the user reveals it.
 * @param {string} url
 */
export const createThumbnail = (url) =>
  createElement("span", { class: "thumbnail" }, createElement("img", { src: url, alt: "", loading: "lazy" }));

/**
 * Creates a tile's text. Empty details are omitted.
 * @param {string} title
 * @param {...(string | null)} details
 */
export function createTileText(title, ...details) {
  const lines = details.flatMap((line) => line || []);
  return createElement(
    "span",
    { class: "tile-text", title: [title, ...lines].filter(Boolean).join("\n") },
    createElement("b", {}, title),
    ...lines.map((line) => createElement("span", {}, line)),
  );
}

/**
 * Creates a list item that opens `meme` on the review screen.
 * @param {import("./api.js").MemeReference} meme
 * @param {string} title
 * @param {...(string | null)} details
 */
export function createMemeTile(meme, title, ...details) {
  const attributes = { class: "tile", "data-command": "openMeme", "data-meme": meme.id };
  const button = createElement(
    "button",
    attributes,
    createThumbnail(meme.thumbnail_url),
    createTileText(title, ...details),
  );
  return createElement("li", {}, button);
}
