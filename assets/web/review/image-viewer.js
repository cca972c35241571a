// Prefetches, displays, zooms and scrolls the meme's image.

/** @import { Card } from "../lib/api.js" */

import { fetchImage } from "../lib/api.js";
import { getElement, getImage } from "../lib/dom.js";
import { resizeImageFrame } from "../lib/evidence.js";
import { joinWords } from "../lib/format.js";
import { resetImageVisibility } from "./image-visibility.js";

/**
 * Prefetched images by URL. They are held in memory, because the HTTP cache would write them to disk.
 * @type {Map<string, {image: HTMLImageElement, loaded: Promise<void>}>}
 */
const imageCache = new Map();
/** @type {string | undefined} */
let displayedUrl;

/** @param {string} url */
function getOrLoadImage(url) {
  const cachedEntry = imageCache.get(url);
  if (cachedEntry) return cachedEntry;
  const image = new Image();
  const loaded = fetchImage(url).then((blob) => {
    image.src = URL.createObjectURL(blob);
  });
  imageCache.set(url, { image, loaded });
  loaded.then(() => image.decode()).catch(() => imageCache.delete(url));
  return { image, loaded };
}

/**
 * Loads and decodes `urls`, and evicts every other image except the displayed one.
 * @param {string[]} urls
 */
export function prefetchImages(urls) {
  for (const [url, { image, loaded }] of imageCache) {
    if (url === displayedUrl || urls.includes(url)) continue;
    imageCache.delete(url);
    loaded.then(
      () => URL.revokeObjectURL(image.src),
      () => {},
    );
  }
  for (const url of urls) getOrLoadImage(url);
}

/**
 * Displays the card's image, and resolves once it is decoded. The blur is restored before the image changes.
 * @param {Card | null} card Null clears the image.
 */
export async function showImage(card) {
  const element = getImage("image");
  getElement("name").textContent = card?.name ?? "";
  getElement("animated").hidden = !card?.is_animated;
  element.alt = `The meme. ${joinWords(card?.evidence.caption ?? [])}`;
  if (displayedUrl !== card?.image_url) {
    displayedUrl = card?.image_url;
    resetImageVisibility();
    if (getElement("image-viewport").classList.contains("zoomed")) toggleZoom();
    element.removeAttribute("src");
  }
  if (!card) return;
  const { image, loaded } = getOrLoadImage(card.image_url);
  if (!image.src) await loaded;
  if (displayedUrl !== card.image_url) return;
  if (element.src !== image.src) element.src = image.src;
  await element.decode();
}

/** Switches between the fitted and the zoomed image. */
export function toggleZoom() {
  const viewport = getElement("image-viewport");
  getElement("zoom").ariaPressed = String(viewport.classList.toggle("zoomed"));
  resizeImageFrame();
  viewport.scrollLeft = (getElement("image-frame").offsetWidth - viewport.clientWidth) / 2;
}

/**
 * Scrolls the zoomed image by most of the viewport's height.
 * @param {1 | -1} direction 1 scrolls down.
 */
export function scrollImage(direction) {
  const viewport = getElement("image-viewport");
  viewport.scrollBy(0, direction * 0.8 * viewport.clientHeight);
}
