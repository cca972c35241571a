// The panel beside the meme: similar decided memes, the guidelines, and the meme's history.

/** @import { Card, HistoryEntry, Precedent } from "../lib/api.js" */

import * as api from "../lib/api.js";
import { createElement, getElement } from "../lib/dom.js";
import {
  formatDecision,
  formatDuplicateCount,
  formatLocalTime,
  formatPercent,
  joinParts,
} from "../lib/format.js";
import { createMemeTile } from "../lib/tiles.js";
import { getDraft } from "./state.js";

/** @typedef {"guidelines" | "history"} SidebarTab */

const DECISION_KIND_LABELS = {
  decide: "decided",
  adjudicate: "adjudicated",
  skip: "skipped",
  escalate: "escalated",
  quarantine: "quarantined",
  release: "released",
};

/** @type {SidebarTab} */
let preferredTab = "guidelines";

/**
 * @param {HistoryEntry} entry
 * @returns {{title: string, details: string, isUndone?: boolean, note?: string | null, policyVersion?: number | null}}
 */
function describeHistoryEntry(entry) {
  if (entry.kind === "correct") {
    return {
      title: `${entry.reviewer} corrected the ${entry.field}`,
      details: `Was: ${entry.old_value || "nothing"}`,
    };
  }
  const suffix = (entry.is_from_duplicate ? " with a copy" : "") + (entry.is_undone ? ", then undid it" : "");
  const roles = entry.roles.map(([name, role]) => `${name}: ${role}`);
  return {
    title: `${entry.reviewer} ${DECISION_KIND_LABELS[entry.kind]}${suffix}`,
    details: joinParts(formatDecision(entry), entry.intensity, entry.target, ...roles),
    isUndone: entry.is_undone,
    note: entry.note,
    policyVersion: entry.policy_version,
  };
}

/** @param {HistoryEntry} entry */
function createHistoryItem(entry) {
  const { title, details, isUndone, note, policyVersion } = describeHistoryEntry(entry);
  const footer = joinParts(formatLocalTime(entry.created_at), policyVersion && `guidelines ${policyVersion}`);
  return createElement(
    "li",
    {},
    createElement("b", {}, title),
    createElement("p", {}, createElement(isUndone ? "s" : "span", {}, details)),
    createElement("p", {}, note ? `“${note}”` : ""),
    createElement("p", { class: "muted" }, footer),
  );
}

/** @param {Precedent} precedent */
function createPrecedentTile(precedent) {
  const similarity =
    precedent.similarity === null ? "a copy" : `${formatPercent(precedent.similarity)} alike`;
  return createMemeTile(
    precedent.meme,
    formatDecision(precedent),
    joinParts(similarity, precedent.meme.name),
    precedent.note,
  );
}

/** @param {SidebarTab} activeTab */
function renderTabs(activeTab) {
  for (const tab of ["guidelines", "history"]) {
    getElement(tab).hidden = tab !== activeTab;
    getElement(`${tab}-button`).ariaPressed = String(tab === activeTab);
  }
}

/**
 * Shows a tab, and keeps it selected for the following undecided memes.
 * @param {SidebarTab} tab
 */
export function selectSidebarTab(tab) {
  preferredTab = tab;
  renderTabs(tab);
}

/** Switches between the guidelines and the history. */
export const toggleSidebarTab = () =>
  selectSidebarTab(getElement("history").hidden ? "history" : "guidelines");

/**
 * Clears the sidebar for a new card. A meme that is not open starts on its history.
 * @param {Card} card
 */
export function resetSidebar(card) {
  getElement("precedents").replaceChildren();
  getElement("history").replaceChildren();
  getElement("history-button").textContent = "History";
  getElement("duplicates-button").hidden = true;
  getElement("sidebar").classList.toggle("with-history", card.review_state !== "open");
  renderTabs(card.review_state === "open" ? preferredTab : "history");
}

/**
 * Fetches and renders the precedents, history and duplicate count, unless `card` is replaced first.
 * @param {Card} card
 */
export async function loadSidebar(card) {
  const response = await api.fetchMemeContext(card.id).catch(() => null);
  if (getDraft()?.card !== card) return;
  /** @type {(id: string, items: HTMLElement[], emptyText: string) => void} */
  const renderList = (id, items, emptyText) => {
    const placeholder = createElement(
      "li",
      { class: "muted" },
      response ? emptyText : "Could not be loaded.",
    );
    getElement(id).replaceChildren(...(items.length ? items : [placeholder]));
  };
  const { precedents = [], history = [], duplicate_count: duplicateCount = 0 } = response ?? {};
  renderList("precedents", precedents.map(createPrecedentTile), "Nothing similar yet.");
  renderList("history", history.map(createHistoryItem), "Nothing to show.");
  if (history.length) getElement("history-button").textContent = `History (${history.length})`;
  getElement("duplicates-button").hidden = !duplicateCount;
  getElement("duplicate-count").textContent = formatDuplicateCount(duplicateCount);
}
