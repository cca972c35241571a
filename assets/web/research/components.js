// The UI components that the research tabs share.

/** @import { Batch } from "../lib/api.js" */
/** @import { Attributes, Child } from "../lib/dom.js" */

import { createElement, queryElement, setSelectOptions } from "../lib/dom.js";
import { getSelectedQueue } from "../review/dialogs/filters.js";
import { runAndReportErrors, showPanelMessage } from "./panels.js";

/**
 * Runs `action` when a form is submitted or another element is clicked, unless it is still running.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {() => unknown} action
 * @returns {T} `element`
 */
export function bindAction(element, action) {
  let isRunning = false;
  element.addEventListener(element.matches("form") ? "submit" : "click", async (event) => {
    event.preventDefault();
    if (isRunning) return;
    isRunning = true;
    showPanelMessage("");
    await runAndReportErrors(action);
    isRunning = false;
  });
  return element;
}

/**
 * Creates a button that runs `action`.
 * @param {string} label
 * @param {() => unknown} action
 * @param {Attributes} [attributes]
 */
export const createButton = (label, action, attributes = {}) =>
  bindAction(createElement("button", { type: "button", ...attributes }, label), action);

/**
 * Creates a button that is styled as a link.
 * @param {string} label
 * @param {() => unknown} action
 */
export const createLinkButton = (label, action) => createButton(label, action, { class: "link" });

/**
 * Creates the message that replaces missing or loading content.
 * @param {...Child} children
 */
export const createPlaceholder = (...children) => createElement("p", { class: "empty-state" }, ...children);

/**
 * Creates one notice that holds all `messages`, or none if there are no messages.
 * @param {string[]} messages
 */
export const createNotices = (messages) =>
  messages.length ? [createElement("p", { class: "notice" }, messages.join(" "))] : [];

/**
 * Creates a bordered section with a heading.
 * @param {string} title
 * @param {Child | Child[]} hint
 * @param {...Child} children
 */
export function createSection(title, hint, ...children) {
  const hintElement = createElement("span", { class: "muted" }, ...[hint].flat());
  const heading = createElement("div", { class: "heading" }, createElement("h2", {}, title), hintElement);
  return createElement("section", { class: "panel" }, heading, ...children);
}

/**
 * Creates a scrollable table.
 * @param {string[]} headings
 * @param {(Child | Child[])[][]} rows
 */
export function createTable(headings, rows) {
  /** @type {(tag: "th" | "td", cells: (Child | Child[])[]) => HTMLElement} */
  const createRow = (tag, cells) =>
    createElement("tr", {}, ...cells.map((cell) => createElement(tag, {}, ...[cell].flat())));
  const head = createElement("thead", {}, createRow("th", headings));
  const body = createElement("tbody", {}, ...rows.map((cells) => createRow("td", cells)));
  return createElement("div", { class: "scrollable" }, createElement("table", {}, head, body));
}

/**
 * Creates a bar from 0 to 1 that shows an estimate, its confidence interval and a reference value.
 * @param {{low: number, estimate: number, high: number, reference: number}} positions
 */
export function createIntervalBar({ low, estimate, high, reference }) {
  /** @type {(className: string, start: number, end?: number) => HTMLElement} */
  const createMark = (className, start, end = start) =>
    createElement("i", { class: className, style: `left:${100 * start}%;width:${100 * (end - start)}%` });
  const marks = [createMark("tick", reference), createMark("range", low, high), createMark("dot", estimate)];
  return createElement("span", { class: "interval", "aria-hidden": true }, ...marks);
}

/**
 * Selects the segment with that value.
 * @param {HTMLElement} control
 * @param {string} value
 */
export function selectSegment(control, value) {
  for (const button of control.querySelectorAll("button"))
    button.ariaPressed = String(button.value === value);
}

/**
 * Returns the value of the selected segment.
 * @param {HTMLElement} control
 */
export const getSelectedSegment = (control) =>
  queryElement(control, "[aria-pressed=true]", HTMLButtonElement).value;

/**
 * Selects a segment when it is clicked, and calls `onSelect` with its value.
 * @param {HTMLElement} control
 * @param {(value: string) => unknown} onSelect
 * @returns {HTMLElement} `control`
 */
export function bindSegmentedControl(control, onSelect) {
  control.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    selectSegment(control, target.value);
    runAndReportErrors(() => onSelect(target.value));
  });
  return control;
}

/**
 * Creates a group of mutually exclusive buttons.
 * @param {string} label
 * @param {Record<string, string>} labelsByValue
 * @param {string} selectedValue
 * @param {(value: string) => unknown} onSelect
 */
export function createSegmentedControl(label, labelsByValue, selectedValue, onSelect) {
  const buttons = Object.entries(labelsByValue).map(([value, text]) =>
    createElement("button", { value, "aria-pressed": value === selectedValue }, text),
  );
  const control = createElement(
    "div",
    { class: "segmented-control", role: "group", "aria-label": label },
    ...buttons,
  );
  return bindSegmentedControl(control, onSelect);
}

/**
 * Lists the user's memes, the demo and each batch. The initial selection follows the review screen's queue.
 * @param {HTMLSelectElement} select
 * @param {Batch[]} batches
 */
export function setSourceOptions(select, batches) {
  const initialValue = getSelectedQueue().demo ? "demo" : "";
  const value = select.options.length > 1 ? select.value : initialValue;
  /** @type {[string, number][]} */
  const batchOptions = batches.map(([id, name]) => [`Batch ${id}: ${name}`, id]);
  setSelectOptions(select, "My memes", [["Demo", "demo"], ...batchOptions]);
  select.value = value;
}

/**
 * Returns the selection of a `<select>` that `setSourceOptions` filled.
 * @param {HTMLSelectElement} select
 */
export const getSelectedSource = (select) => ({
  demo: select.value === "demo",
  batch: Number(select.value) || null,
});
