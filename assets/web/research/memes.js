// The Memes tab: search, filters, and bulk actions on all matching memes.

/** @import { MemeFilter } from "../lib/api.js" */

import * as api from "../lib/api.js";
import {
  createElement,
  downloadFile,
  getButton,
  getElement,
  getForm,
  getInput,
  isFormField,
  queryElement,
  setSelectOptions,
} from "../lib/dom.js";
import { getErrorMessage } from "../lib/errors.js";
import { formatCount, formatNumber, joinParts } from "../lib/format.js";
import { OPTIONS } from "../lib/options.js";
import { runCommand } from "../review/commands.js";
import { getDraft } from "../review/state.js";
import {
  bindAction,
  bindSegmentedControl,
  createButton,
  createPlaceholder,
  getSelectedSegment,
  getSelectedSource,
  selectSegment,
  setSourceOptions,
} from "./components.js";
import { createGallery } from "./gallery.js";
import { takePendingFilter } from "./navigation.js";
import { refreshActivePanel, runAndReportErrors, showPanelMessage } from "./panels.js";

const FILTER_FIELD_NAMES = /** @type {const} */ ([
  "split",
  "verdict",
  "least_confidence",
  "most_confidence",
  "label",
  "entity",
  "role",
  "reviewer",
  "tag",
]);
/** @type {Record<string, string>} */
const PLACEHOLDERS_BY_SEARCH_MODE = {
  words: 'Words or a "phrase" in the text, caption or notes, or a meme\'s id',
  meaning: "Describe the picture, such as people in masks",
};
const DEBOUNCE_MS = 200;

/** @type {Pick<MemeFilter, "like" | "only" | "title">} The part of the filter that has no form field. */
let subset = {};
let pageIndex = 0;
let latestRequestId = 0;
let debounceTimerId = 0;

/** @param {string} name */
function getFilterField(name) {
  const field = getForm("memes-filter").elements.namedItem(name);
  if (!isFormField(field)) throw new TypeError(`#memes-filter has no field named ${name}.`);
  return field;
}

/** @param {string} name */
const getFilterSelect = (name) => queryElement(getForm("memes-filter"), `[name=${name}]`, HTMLSelectElement);
const getSearchMode = () => getSelectedSegment(getElement("memes-search-mode"));

/** @returns {MemeFilter} */
function getFilter() {
  const entries = FILTER_FIELD_NAMES.map((name) => [name, getFilterField(name).value.trim()]).filter(
    ([, value]) => value,
  );
  const search = { query: getInput("memes-query").value, by: getSearchMode() };
  return {
    ...Object.fromEntries(entries),
    ...getSelectedSource(getFilterSelect("source")),
    ...search,
    ...subset,
  };
}

/**
 * @param {string} name
 * @param {string} value
 */
function setFilterField(name, value) {
  const field = getFilterField(name);
  // A saved filter may name a tag that no longer exists. Without an option, it would match every meme.
  if (field instanceof HTMLSelectElement && ![...field.options].some((option) => option.value === value))
    field.add(new Option(value));
  field.value = value;
}

/** @param {MemeFilter} filter */
function setFilter({ demo, batch, query = "", by = "words", like, only, title, ...fields }) {
  for (const name of FILTER_FIELD_NAMES) setFilterField(name, String(fields[name] ?? ""));
  setFilterField("source", demo ? "demo" : String(batch ?? ""));
  getInput("memes-query").value = query;
  selectSegment(getElement("memes-search-mode"), by);
  subset = like || only ? { like, only, title } : {};
  pageIndex = 0;
}

/** @param {MemeFilter} filter */
function getNoResultsMessage({ query, by, demo, batch, ...fields }) {
  if (query && by === "meaning") return "No analysed meme fits. Wait for the analysis, or clear the filter.";
  if (query) return "No meme has all these words. Try fewer, search by meaning, or clear the filter.";
  if (Object.keys(fields).length || batch) return "No meme fits. Loosen the filter, or press Clear.";
  return demo
    ? "The demo is not loaded. Start with `memedesk serve --demo`."
    : "There are no memes yet. Add some under Import/Export.";
}

function renderSubsetChip() {
  const { title } = subset;
  if (!title) return getElement("memes-subset").replaceChildren();
  const clearSubset = () => {
    subset = {};
    return loadPage();
  };
  const clearButton = createButton("✕", clearSubset, { "aria-label": "Show all memes" });
  getElement("memes-subset").replaceChildren(
    createElement("span", { class: "chip", title }, createElement("span", {}, title), clearButton),
  );
}

/**
 * @param {MemeFilter} filter
 * @param {api.SearchPage | undefined} page
 * @param {string} [errorMessage]
 */
function renderPage(filter, page, errorMessage) {
  const list = getElement("memes-list");
  const { memes = [], count = 0, more: isCountCapped = false } = page ?? {};
  const pageCount = Math.max(1, Math.ceil(count / OPTIONS.pageSize));
  if (pageIndex !== page?.number) list.scrollTop = 0;
  pageIndex = page?.number ?? 0;
  const isSimilaritySearch = filter.like || (filter.query && filter.by === "meaning");
  getElement("memes-count").textContent = isSimilaritySearch
    ? `The ${formatNumber(count)} nearest`
    : (isCountCapped ? "Over " : "") + formatCount(count);
  getElement("memes-page-number").textContent =
    `Page ${pageIndex + 1}${isCountCapped ? "" : ` of ${pageCount}`}`;
  getButton("memes-previous").disabled = !pageIndex;
  getButton("memes-next").disabled = pageIndex + 1 >= pageCount;
  list.replaceChildren(
    memes.length ? createGallery(memes) : createPlaceholder(errorMessage ?? getNoResultsMessage(filter)),
  );
}

async function loadPage(requestedIndex = 0) {
  clearTimeout(debounceTimerId);
  const filter = getFilter();
  const requestId = ++latestRequestId;
  getInput("memes-query").placeholder = PLACEHOLDERS_BY_SEARCH_MODE[getSearchMode()];
  renderSubsetChip();
  if (!getForm("memes-filter").reportValidity()) return;
  getElement("memes-list").ariaBusy = "true";
  /** @type {{page?: api.SearchPage, errorMessage?: string}} */
  const result = await api
    .searchMemes(filter, requestedIndex)
    .then((page) => ({ page }))
    .catch((error) => ({ errorMessage: getErrorMessage(error) }));
  if (requestId !== latestRequestId) return;
  getElement("memes-list").ariaBusy = "false";
  renderPage(filter, result.page, result.errorMessage);
}

/** @param {MemeFilter} filter */
function applyFilter(filter) {
  setFilter(filter);
  return loadPage();
}

/** @param {string} name */
function createSavedFilterChip(name) {
  const loadFilter = async () => applyFilter(await api.fetchFilter(name));
  const deleteFilter = async () => {
    if (!confirm(`Delete the filter “${name}” for everyone?`)) return;
    await api.deleteFilter(name);
    await loadSearchOptions();
  };
  return createElement(
    "li",
    { class: "chip" },
    createButton(name, loadFilter),
    createButton("✕", deleteFilter, { "aria-label": `Delete ${name}` }),
  );
}

/**
 * Refreshes the tag suggestions and, if the Memes tab has been rendered, its filter options.
 * @returns {Promise<api.Batch[]>}
 */
export async function loadSearchOptions() {
  const { batches, reviewers, tags, filter_names: savedFilterNames } = await api.fetchSearchOptions();
  getElement("known-tags").replaceChildren(...tags.map((tag) => new Option(tag)));
  if (!document.getElementById("memes-panel")) return batches;
  setSourceOptions(getFilterSelect("source"), batches);
  for (const [name, values] of Object.entries({ reviewer: reviewers, tag: tags, role: OPTIONS.roles })) {
    const { value } = getFilterSelect(name);
    setSelectOptions(getFilterSelect(name), "Any", values);
    setFilterField(name, value);
  }
  getElement("memes-saved").replaceChildren(...savedFilterNames.map(createSavedFilterChip));
  return batches;
}

/** @param {string} formId */
const getFormInput = (formId) => queryElement(getForm(formId), "input", HTMLInputElement);
const getFormatSelect = () => queryElement(getForm("memes-export"), "select", HTMLSelectElement);

async function saveFilter() {
  const nameInput = getFormInput("memes-save");
  await api.saveFilter(nameInput.value, getFilter());
  showPanelMessage(`Saved as “${nameInput.value.trim()}”.`);
  nameInput.value = "";
  await loadSearchOptions();
}

async function sendMatchesToReview() {
  const {
    queued_count: queuedCount,
    escalated_count: escalatedCount,
    skipped_count: skippedCount,
  } = await api.sendToReview(getFilter(), getFormInput("memes-send").checked);
  showPanelMessage(
    joinParts(
      `${formatCount(queuedCount)} now first in the queue, in the order “Oldest first”`,
      escalatedCount && `${formatNumber(escalatedCount)} sent to Adjudication`,
      skippedCount && `${formatNumber(skippedCount)} already decided`,
    ),
  );
  if (!getDraft()?.isEdited) await runCommand("loadNextMeme");
}

async function exportMatches() {
  showPanelMessage("Writing…");
  const { download_url: url, summary } = await api.exportMemes(getFilter(), getFormatSelect().value);
  downloadFile(url);
  showPanelMessage(summary);
}

async function tagMatches() {
  const tagInput = getFormInput("memes-tag");
  if (!confirm(`Tag ${getElement("memes-count").textContent.toLowerCase()} “${tagInput.value}”?`)) return;
  const { tagged_count: taggedCount } = await api.tagMemes(getFilter(), tagInput.value);
  showPanelMessage(`Tagged ${formatCount(taggedCount)}.`);
  tagInput.value = "";
  await refreshActivePanel();
}

function restartSearch() {
  showPanelMessage("");
  return runAndReportErrors(() => loadPage());
}

/** @type {import("./panels.js").PanelController} */
export const memesPanel = {
  init() {
    getFormatSelect().append(
      ...Object.entries(OPTIONS.exportFormats).map(([label, value]) => new Option(label, value)),
    );
    bindAction(getForm("memes-save"), saveFilter);
    bindAction(getForm("memes-send"), sendMatchesToReview);
    bindAction(getForm("memes-export"), exportMatches);
    bindAction(getForm("memes-tag"), tagMatches);
    for (const form of [getForm("memes-search"), getForm("memes-filter")]) {
      form.addEventListener("submit", (event) => {
        event.preventDefault();
        restartSearch();
      });
      form.addEventListener("input", ({ target }) => {
        clearTimeout(debounceTimerId);
        // A semantic search scans every embedding, so it runs only on Enter.
        if (target !== getInput("memes-query") || getSearchMode() === "words")
          debounceTimerId = setTimeout(restartSearch, DEBOUNCE_MS);
      });
    }
    bindSegmentedControl(getElement("memes-search-mode"), restartSearch);
    bindAction(getButton("memes-clear"), () => applyFilter({ demo: getFilter().demo }));
    bindAction(getButton("memes-previous"), () => loadPage(pageIndex - 1));
    bindAction(getButton("memes-next"), () => loadPage(pageIndex + 1));
  },
  async refresh() {
    await loadSearchOptions();
    const pendingFilter = takePendingFilter();
    if (pendingFilter) setFilter(pendingFilter);
    await loadPage(pageIndex);
  },
  isDemoSelected: () => getSelectedSource(getFilterSelect("source")).demo,
};
