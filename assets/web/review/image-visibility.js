// Keeps every image blurred and grayscale until the user reveals it.

import { findEventTarget, getElement } from "../lib/dom.js";
import { getPreferences } from "../lib/session.js";

// Long enough that a pointer crossing an image does not reveal it.
const HOVER_DELAY_MS = 400;

/** @type {boolean | null} The user's explicit choice for the current image. Null follows the preference. */
let revealOverride = null;
/** @type {HTMLElement | null} */
let hoveredElement = null;
let hoverTimerId = 0;
let areThumbnailsToggled = false;

/** Returns whether the meme's image is shown without blur. */
export const isImageRevealed = () =>
  revealOverride ?? (getPreferences().reveal === "always" || hoveredElement === getElement("image-frame"));

/** Applies the visibility state and the user's preferences to the page. */
export function renderImageVisibility() {
  const { reveal, grey } = getPreferences();
  getElement("image-viewport").classList.toggle("blurred", !isImageRevealed());
  const { classList } = getElement("review-screen");
  classList.toggle("thumbnails-shown", areThumbnailsToggled !== (reveal === "always"));
  classList.toggle("grayscale", Boolean(grey));
}

/**
 * Reveals or blurs the current image, regardless of the preference.
 * @param {boolean} isRevealed
 */
export function setImageRevealed(isRevealed) {
  revealOverride = isRevealed;
  renderImageVisibility();
}

/** Inverts the visibility of the thumbnails. */
export function toggleThumbnails() {
  areThumbnailsToggled = !areThumbnailsToggled;
  renderImageVisibility();
}

/** @param {HTMLElement | null} element */
function setHoveredElement(element) {
  clearTimeout(hoverTimerId);
  hoveredElement?.classList.remove("hovered");
  hoveredElement = element;
  element?.classList.add("hovered");
  renderImageVisibility();
}

/** Restores the preferred visibility. Call it before the image changes. */
export function resetImageVisibility() {
  revealOverride = null;
  areThumbnailsToggled = false;
  setHoveredElement(null);
}

/**
 * Requires movement, so a stationary pointer over the next image does not reveal it.
 * @param {PointerEvent} event
 */
function handlePointerMove(event) {
  const isOverRevealButton = event.target === getElement("reveal-button");
  const element = isOverRevealButton
    ? getElement("image-frame")
    : findEventTarget(event, "#image-frame, .thumbnail");
  if (element && element === hoveredElement) return;
  if (hoveredElement) setHoveredElement(null);
  clearTimeout(hoverTimerId);
  if (element && getPreferences().reveal === "hover" && (event.movementX || event.movementY)) {
    hoverTimerId = setTimeout(() => setHoveredElement(element), HOVER_DELAY_MS);
  }
}

/** Attaches the hover listeners, and resets the thumbnails whenever a dialog closes. */
export function initImageVisibility() {
  document.addEventListener("pointermove", handlePointerMove);
  document.documentElement.addEventListener("pointerleave", () => setHoveredElement(null));
  const resetThumbnails = () => {
    areThumbnailsToggled = false;
    renderImageVisibility();
  };
  getElement("review-screen").addEventListener("close", resetThumbnails, { capture: true });
}
