// Selects the queue, its order and its filters.

import * as api from "../../lib/api.js";
import { getDialog, getElement, getInput, getSelect, setSelectOptions } from "../../lib/dom.js";
import { OPTIONS } from "../../lib/options.js";
import { isBlindMode, isModerator } from "../../lib/session.js";

let queueJsonAtOpen = "";

const getFilterFields = () => [
  getSelect("filter-batch"),
  getSelect("filter-flag"),
  getSelect("filter-verdict"),
  getInput("filter-entity"),
];
const getFilterValues = () =>
  getFilterFields().map((field) => (field.disabled ? null : field.value.trim() || null));
const isFiltered = () => getFilterValues().some(Boolean);

/**
 * Returns the queue that the controls specify.
 * @returns {api.Queue}
 */
export function getSelectedQueue() {
  const queueName = getSelect("queue").value;
  const orderSelect = getSelect("order");
  const [batch, flag, verdict, entity] = getFilterValues();
  return {
    demo: queueName.startsWith("demo"),
    escalated: queueName.endsWith("escalated"),
    order: orderSelect.disabled ? "oldest" : orderSelect.value,
    batch,
    flag,
    verdict,
    entity,
  };
}

/** Renders the filter button, and disables the controls that would reveal predictions in blind mode. */
export function renderFilters() {
  getSelect("order").disabled = getSelect("filter-verdict").disabled = isBlindMode();
  getElement("blind-filters").hidden = !isBlindMode();
  const { order } = getSelectedQueue();
  const orderOption = [...getSelect("order").options].find(({ value }) => value === order);
  const label = `${orderOption?.dataset.short}${isFiltered() ? ", filtered" : ""}`;
  getElement("filter-label").textContent = label;
  getElement("filter-button").ariaLabel = `Order and filter: ${label}`;
}

function clearFilters() {
  for (const field of getFilterFields()) field.value = "";
  renderFilters();
}

/** Returns the text to show when the selected queue has no memes. */
export function getEmptyQueueMessage() {
  if (isFiltered()) return "Nothing that waits fits the filters. Press / to change them.";
  const suggestion = isModerator() ? "Wait for more" : "Add memes under Import/Export";
  return `Nothing is waiting for you here. ${suggestion}, or choose another queue.`;
}

/** Opens the dialog, and loads the batches and flag reasons of the selected queue. */
export async function openFiltersDialog() {
  queueJsonAtOpen = JSON.stringify(getSelectedQueue());
  getDialog("filters").showModal();
  const { batches, flags } = await api.fetchQueueFilterOptions(getSelectedQueue());
  setSelectOptions(
    getSelect("filter-batch"),
    "Any",
    batches.map(([id, name]) => [`${id}: ${name}`, id]),
  );
  setSelectOptions(getSelect("filter-flag"), "Any", flags);
}

/**
 * Selects the default queue, and attaches the listeners.
 * @param {() => void} onQueueChange
 */
export function initFilters(onQueueChange) {
  getDialog("filters").addEventListener("close", () => {
    renderFilters();
    if (JSON.stringify(getSelectedQueue()) !== queueJsonAtOpen) onQueueChange();
  });
  getElement("clear-filters").addEventListener("click", clearFilters);
  getSelect("queue").addEventListener("change", () => {
    clearFilters();
    onQueueChange();
  });
  getSelect("queue").value = OPTIONS.defaultQueue;
}
