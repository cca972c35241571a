// The entry point of the research tabs. Gradio renders a tab when it is first opened, and then mounts its panel.

import { queryElement } from "../lib/dom.js";
import { getPreferences } from "../lib/session.js";
import { bindAction } from "./components.js";
import { startWithdrawalPolling } from "./gallery.js";
import { initInspector } from "./inspector.js";
import { observePanel } from "./panels.js";

export { failuresPanel } from "./failures/panel.js";
export { memesPanel } from "./memes.js";
export { modelsPanel } from "./models.js";

let isInitialized = false;

/**
 * Starts the panel inside `container`.
 * @param {HTMLElement} container
 * @param {import("./panels.js").PanelController} controller
 */
export function mountPanel(container, controller) {
  if (!isInitialized) {
    isInitialized = true;
    initInspector();
    startWithdrawalPolling();
  }
  const panel = queryElement(container, ".research", HTMLElement);
  const revealButton = queryElement(panel, ".reveal", HTMLButtonElement);
  /** @param {boolean} isRevealed */
  const setThumbnailsRevealed = (isRevealed) => {
    panel.classList.toggle("thumbnails-shown", isRevealed);
    panel.classList.toggle("grayscale", Boolean(getPreferences().grey));
    revealButton.ariaPressed = String(isRevealed);
  };
  bindAction(revealButton, () => setThumbnailsRevealed(!panel.classList.contains("thumbnails-shown")));
  controller.init();
  observePanel(panel, controller, () => setThumbnailsRevealed(getPreferences().reveal === "always"));
}
