// The lifecycle of the research tabs' panels, and the active panel's status message.

import { queryElement } from "../lib/dom.js";
import { getErrorMessage } from "../lib/errors.js";

/**
 * @typedef {object} PanelController
 * @property {() => void} init Runs once, after Gradio has rendered the panel.
 * @property {() => Promise<unknown>} refresh Runs each time the panel becomes visible.
 * @property {() => boolean} [isDemoSelected]
 */

/** @type {{element: HTMLElement, controller: PanelController} | null} */
let activePanel = null;

/** Returns the visible panel, or null if another tab is selected. */
export const getActivePanel = () => activePanel;

/**
 * Returns whether the panel with that element id is visible.
 * @param {string} id
 */
export const isPanelActive = (id) => activePanel?.element.id === id;

/**
 * Shows a message in the active panel.
 * @param {string} message
 * @param {{isWarning?: boolean}} [options]
 */
export function showPanelMessage(message, { isWarning = false } = {}) {
  if (!activePanel) return;
  const element = queryElement(activePanel.element, ".status-message", HTMLElement);
  element.textContent = message;
  element.classList.toggle("notice", isWarning);
}

/**
 * Runs `task`, and shows any error in the active panel.
 * @param {() => unknown} task
 */
export async function runAndReportErrors(task) {
  try {
    await task();
  } catch (error) {
    showPanelMessage(getErrorMessage(error), { isWarning: true });
  }
}

/** Reloads the active panel's contents. */
export const refreshActivePanel = () => runAndReportErrors(() => activePanel?.controller.refresh());

/**
 * Tracks the visibility of a panel, and refreshes it each time it becomes visible.
 * @param {HTMLElement} element
 * @param {PanelController} controller
 * @param {() => void} onShow Runs before the refresh.
 */
export function observePanel(element, controller, onShow) {
  new ResizeObserver(() => {
    const wasActive = activePanel?.element === element;
    if (!element.offsetParent && wasActive) activePanel = null;
    if (!element.offsetParent || wasActive) return;
    activePanel = { element, controller };
    onShow();
    showPanelMessage("");
    refreshActivePanel();
  }).observe(element);
}
