// Typed DOM helpers. Users' text enters the page only as text nodes.

/**
 * @typedef {Node | string} Child
 * @typedef {Record<string, string | number | boolean>} Attributes
 */

/**
 * Returns `node` as an instance of `type`.
 * @template {Element} T
 * @param {unknown} node
 * @param {new () => T} type
 * @param {string} description Identifies the element in the error message.
 * @returns {T}
 * @throws {TypeError} If `node` is null or has another type.
 */
export function requireElement(node, type, description) {
  if (node instanceof type) return node;
  throw new TypeError(`Expected ${description} to be an ${type.name}, got ${node}.`);
}

/**
 * Returns the element with that id, which must be an instance of `type`.
 * @template {Element} T
 * @param {string} id
 * @param {new () => T} type
 */
export const getTypedElement = (id, type) => requireElement(document.getElementById(id), type, `#${id}`);

/**
 * Returns the first descendant of `parent` that matches `selector`, which must be an instance of `type`.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 */
export const queryElement = (parent, selector, type) =>
  requireElement(parent.querySelector(selector), type, selector);

/**
 * Returns a function that looks up an element of `type` by its id.
 * @template {Element} T
 * @param {new () => T} type
 * @returns {(id: string) => T}
 */
const createGetter = (type) => (id) => getTypedElement(id, type);

/** Returns the HTML element with that id. */
export const getElement = createGetter(HTMLElement);
/** Returns the `<button>` with that id. */
export const getButton = createGetter(HTMLButtonElement);
/** Returns the `<dialog>` with that id. */
export const getDialog = createGetter(HTMLDialogElement);
/** Returns the `<form>` with that id. */
export const getForm = createGetter(HTMLFormElement);
/** Returns the `<img>` with that id. */
export const getImage = createGetter(HTMLImageElement);
/** Returns the `<input>` with that id. */
export const getInput = createGetter(HTMLInputElement);
/** Returns the `<select>` with that id. */
export const getSelect = createGetter(HTMLSelectElement);

/**
 * Returns whether `node` is an `<input>` or a `<select>`.
 * @param {unknown} node
 * @returns {node is HTMLInputElement | HTMLSelectElement}
 */
export const isFormField = (node) => node instanceof HTMLInputElement || node instanceof HTMLSelectElement;

/**
 * Returns the nearest HTML element, from the event's target upwards, that matches `selector`.
 * @param {Event} event
 * @param {string} selector
 */
export function findEventTarget({ target }, selector) {
  const match = target instanceof Element ? target.closest(selector) : null;
  return match instanceof HTMLElement ? match : null;
}

/**
 * Creates an element. String children become text nodes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function createElement(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/**
 * Sets the text only if it differs, because a screen reader announces every write to a live region.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function updateText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Replaces the options of `select`, and keeps its value if that is still an option.
 * @param {HTMLSelectElement} select
 * @param {string} emptyLabel The label of the first option, whose value is "".
 * @param {(string | [label: string, value: string | number])[]} options A string is both label and value.
 */
export function setSelectOptions(select, emptyLabel, options) {
  const previousValue = select.value;
  const elements = options.map((option) =>
    typeof option === "string" ? new Option(option, option) : new Option(option[0], String(option[1])),
  );
  select.replaceChildren(new Option(emptyLabel, ""), ...elements);
  select.value = elements.some(({ value }) => value === previousValue) ? previousValue : "";
}

/**
 * Calls `findElement` on each animation frame until it returns an element.
 * @template {Element} T
 * @param {() => T | null | undefined} findElement
 * @returns {Promise<T>}
 */
export async function waitForElement(findElement) {
  for (;;) {
    const element = findElement();
    if (element) return element;
    await new Promise(requestAnimationFrame);
  }
}

/**
 * Selects the Gradio tab with that label, once it exists.
 * @param {string} label
 */
export async function openTab(label) {
  const tab = await waitForElement(() =>
    [...document.querySelectorAll("[role=tab]")].find((element) => element.textContent.trim() === label),
  );
  requireElement(tab, HTMLElement, `the ${label} tab`).click();
}

/**
 * Starts a download.
 * @param {string} url
 * @param {string} [fileName] Defaults to the name that the server sends.
 */
export function downloadFile(url, fileName = "") {
  createElement("a", { href: url, download: fileName }).click();
}
