// Tracks user activity, and shows the optional break reminder between two memes.

import { getDialog, getElement } from "../../lib/dom.js";
import { getPreferences } from "../../lib/session.js";

// An idle period of this length counts as a break.
const IDLE_TIMEOUT_MS = 5 * 60_000;

let lastActivityTime = performance.now();
let workStartTime = lastActivityTime;

/** Returns the `performance.now()` value of the last key, pointer or wheel event. */
export const getLastActivityTime = () => lastActivityTime;

function recordActivity() {
  if (performance.now() - lastActivityTime > IDLE_TIMEOUT_MS) workStartTime = performance.now();
  lastActivityTime = performance.now();
}

/** Opens the reminder if the user has worked for their preferred interval without a break. */
export function showBreakReminderIfDue() {
  const intervalMinutes = getPreferences().break_minutes;
  const elapsedMinutes = Math.floor((performance.now() - workStartTime) / 60_000);
  if (!intervalMinutes || elapsedMinutes < intervalMinutes) return;
  getElement("break-text").textContent =
    `You have been reviewing for ${elapsedMinutes} min. Everything is saved.`;
  getDialog("break-reminder").showModal();
}

/** Starts tracking activity. */
export function initBreakReminder() {
  for (const type of ["keydown", "pointermove", "wheel"]) {
    document.addEventListener(type, recordActivity, { capture: true, passive: true });
  }
  getDialog("break-reminder").addEventListener("close", () => {
    workStartTime = performance.now();
  });
}
