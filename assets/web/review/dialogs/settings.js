// Loads the session, applies the policy and the preferences to the page, and stores changed preferences.

import * as api from "../../lib/api.js";
import { getElement, getInput, getSelect, isFormField, setSelectOptions } from "../../lib/dom.js";
import { getErrorMessage } from "../../lib/errors.js";
import {
  getPolicy,
  getPreferences,
  getSession,
  hasSession,
  isBlindMode,
  isModerator,
  setSession,
} from "../../lib/session.js";
import { renderDraft } from "../draft-view.js";
import { renderImageVisibility } from "../image-visibility.js";
import { showWarningMessage } from "../status-bar.js";
import { renderFilters } from "./filters.js";

const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");

function applyPreferences() {
  const preferences = getPreferences();
  for (const [name, value] of Object.entries(preferences)) {
    const field = document.querySelector(`[data-preference="${name}"]`);
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = Boolean(value);
    else if (isFormField(field)) field.value = String(value);
  }
  const { theme } = preferences;
  document.body.classList.toggle("dark", theme === "system" ? darkSchemeQuery.matches : theme === "dark");
  getInput("blind").checked = isBlindMode();
  getInput("blind").disabled = getPolicy().blind;
  renderImageVisibility();
  renderFilters();
}

/**
 * @param {"action" | "reason"} field
 * @param {string[]} codes
 */
function renderCodeOptions(field, codes) {
  const select = getSelect(field);
  setSelectOptions(select, `No ${field}`, codes);
  select.parentElement?.toggleAttribute("hidden", !codes.length);
}

/** Fetches the session, and renders everything that depends on it. */
export async function loadSession() {
  const session = await api.fetchSession();
  setSession(session);
  const { principal: user, policy, has_accounts: isLoggedIn } = session;
  getElement("user-name").textContent = isLoggedIn ? user.name : "Settings";
  getElement("account").textContent = `Decisions carry the name ${user.name}. Role: ${user.role}.`;
  getElement("method").hidden = isModerator();
  getElement("log-out").hidden = !isLoggedIn;
  renderCodeOptions("action", policy.actions);
  renderCodeOptions("reason", policy.reasons);
  getElement("guidelines").textContent = policy.guidelines || "None yet. A lead writes them on the Team tab.";
  applyPreferences();
  renderDraft();
}

/** @param {HTMLInputElement | HTMLSelectElement} field */
function readFieldValue(field) {
  if (field instanceof HTMLInputElement && field.type === "checkbox") return field.checked;
  return field.type === "number" ? Number(field.value) : field.value;
}

/**
 * Applies and stores each change to a `data-preference` field.
 * @param {() => Promise<void>} onBlindModeChange Called after the server has stored the new mode.
 */
export function initSettings(onBlindModeChange) {
  getElement("review-screen").addEventListener("change", async ({ target: field }) => {
    if (!isFormField(field)) return;
    const name = field.dataset.preference;
    if (!name || !field.reportValidity()) return;
    const preferences = { ...getPreferences(), [name]: readFieldValue(field) };
    setSession({ ...getSession(), preferences });
    applyPreferences();
    try {
      await api.savePreferences(preferences);
      if (name === "blind") await onBlindModeChange();
    } catch (error) {
      showWarningMessage(`The setting was not stored. ${getErrorMessage(error)}`);
    }
  });
  darkSchemeQuery.addEventListener("change", () => {
    if (hasSession()) applyPreferences();
  });
}
