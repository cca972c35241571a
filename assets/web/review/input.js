// Maps keyboard, pointer and paste events to commands.

/** @import { CommandArguments, CommandName } from "./commands.js" */

import {
  findEventTarget,
  getDialog,
  getElement,
  openTab,
  requireElement,
  waitForElement,
} from "../lib/dom.js";
import { isModerator } from "../lib/session.js";
import { isCommandName, runCommand } from "./commands.js";
import { closeNameField } from "./entity-name-field.js";
import { toggleThumbnails } from "./image-visibility.js";
import { showWarningMessage } from "./status-bar.js";

/** @type {Record<string, CommandName>} */
const COMMANDS_BY_KEY = {
  enter: "submitDecision",
  f: "flipVerdict",
  i: "cycleIntensity",
  g: "cycleTarget",
  a: "addEntity",
  r: "renameEntity",
  x: "removeEntity",
  d: "cycleAction",
  k: "cycleReason",
  n: "focusNote",
  y: "openDuplicates",
  s: "skipMeme",
  e: "escalateMeme",
  q: "quarantineMeme",
  u: "undoDecision",
  j: "openMyDecisions",
  l: "toggleSidebarTab",
  b: "toggleImage",
  m: "toggleHeatMap",
  z: "toggleZoom",
  pagedown: "scrollDown",
  pageup: "scrollUp",
  arrowup: "selectPreviousEntity",
  arrowdown: "selectNextEntity",
  c: "showFullAnalysis",
  w: "openWhatIf",
  p: "saveExplanation",
  0: "explainVerdict",
  "?": "openHelp",
  "/": "openFilters",
  ",": "openSettings",
};
/** @type {Record<string, string>} */
const ROLES_BY_KEY = { h: "hero", v: "villain", t: "victim", o: "other" };
const TEXT_ENTRY_SELECTOR = "select, textarea, input:not([type=range], [type=checkbox])";

let isLastInputPointer = false;

/**
 * @param {string} key
 * @returns {[CommandName, CommandArguments?] | undefined}
 */
function findShortcut(key) {
  if (/^[1-9]$/.test(key)) return ["selectEntity", { entityIndex: Number(key) - 1 }];
  if (key in ROLES_BY_KEY) return ["assignRole", { role: ROLES_BY_KEY[key] }];
  return key in COMMANDS_BY_KEY ? [COMMANDS_BY_KEY[key]] : undefined;
}

/**
 * A control that was focused with Tab keeps its native keys.
 * @param {HTMLElement} control
 * @param {string} key
 */
function isNativeKey(control, key) {
  if (key === "enter")
    return control.matches("a, button:not([role=tab][aria-selected=true])") && Boolean(control.offsetParent);
  return /^(arrow|page)/.test(key) && control.matches("input, #review-screen [tabindex='0']");
}

/** @param {KeyboardEvent} event */
function handleKeyDown(event) {
  const { target } = event;
  const key = event.key?.toLowerCase(); // Autofill dispatches keydown events without a key.
  const screen = getElement("review-screen");
  isLastInputPointer = false;
  if (!key || !screen.offsetParent || event.isComposing || !(target instanceof HTMLElement)) return;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.repeat && key === "enter") return event.preventDefault();
  const isDialogOpen = Boolean(screen.querySelector("dialog[open]"));
  if (target.matches(TEXT_ENTRY_SELECTOR)) {
    if (isDialogOpen || !["enter", "escape"].includes(key)) return;
    if (target.id === "entity-name")
      return key === "enter" ? runCommand("submitEntityName") : closeNameField();
    event.preventDefault();
    return target.blur();
  }
  if (key === "b" && (event.shiftKey || isDialogOpen)) {
    if (!event.repeat) toggleThumbnails();
    return;
  }
  const shortcut = findShortcut(key);
  if (!shortcut || isDialogOpen || isNativeKey(target, key)) return;
  event.preventDefault();
  if (!event.repeat) runCommand(...shortcut);
}

/**
 * A clicked command button must not take focus, or the next Enter would activate it again.
 * @param {MouseEvent} event
 */
function handleMouseDown(event) {
  isLastInputPointer = true;
  if (!findEventTarget(event, "[data-command]")) return;
  event.preventDefault();
  if (document.activeElement === getElement("note")) getElement("note").blur();
}

/** @param {MouseEvent} event */
function handleClick(event) {
  const { command, entity, role, meme } = findEventTarget(event, "[data-command]")?.dataset ?? {};
  if (command === undefined) return;
  if (!isCommandName(command)) throw new TypeError(`Unknown data-command: ${command}`);
  if (command === "openMeme") getDialog("my-decisions").close();
  runCommand(command, { entityIndex: entity === undefined ? undefined : Number(entity), role, memeId: meme });
}

/**
 * Passes pasted files to the upload component of the Import/Export tab.
 * @param {ClipboardEvent} event
 */
async function handlePaste(event) {
  // clipboardData is readable only until the handler first awaits.
  const transfer = new DataTransfer();
  for (const file of event.clipboardData?.files ?? []) transfer.items.add(file);
  if (!transfer.files.length) return;
  if (isModerator()) return showWarningMessage("Only a researcher or a lead may add memes.");
  event.preventDefault();
  await openTab("Import/Export"); // Gradio renders a tab when it is first opened.
  const selector = "#upload input[type=file]";
  const fileInput = requireElement(
    await waitForElement(() => document.querySelector(selector)),
    HTMLInputElement,
    selector,
  );
  fileInput.files = transfer.files;
  fileInput.dispatchEvent(new Event("change", { bubbles: true }));
}

/** A focused frame would receive the keyboard events instead of the page. */
function releaseFrameFocus() {
  const frame = getElement("graph");
  if (document.activeElement !== frame) return;
  frame.blur();
  window.focus();
}

/** Attaches the keyboard, pointer and paste listeners. */
export function initInput() {
  const screen = getElement("review-screen");
  document.addEventListener("keydown", handleKeyDown);
  document.addEventListener("paste", handlePaste);
  screen.addEventListener("mousedown", handleMouseDown);
  screen.addEventListener("click", handleClick);
  screen.addEventListener("change", (event) => {
    if (isLastInputPointer) findEventTarget(event, "select:not(dialog *)")?.blur();
  });
  window.addEventListener("blur", () => setTimeout(releaseFrameFocus));
}
