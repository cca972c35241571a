// The state of the review screen: the current draft, the pending request, and the input delay.

/** @import { DecisionDraft } from "./draft.js" */

import { getElement } from "../lib/dom.js";

/** A key pressed this soon after a meme appears was intended for the previous meme. */
export const INPUT_DELAY_MS = 250;

/** @type {DecisionDraft | null} */
let currentDraft = null;
let hasPendingRequest = false;
let inputEnabledAt = Infinity;
let inputTimerId = 0;

/** Returns the draft for the displayed meme, or null if there is none. */
export const getDraft = () => currentDraft;

/**
 * Replaces the current draft.
 * @param {DecisionDraft | null} draft
 */
export function setDraft(draft) {
  currentDraft = draft;
}

/** Returns whether a `runExclusive` task is running. Commands are ignored while one is. */
export const isBusy = () => hasPendingRequest;

/**
 * Runs `task` with `isBusy()` true.
 * @template T
 * @param {() => Promise<T>} task
 * @returns {Promise<T>}
 */
export async function runExclusive(task) {
  hasPendingRequest = true;
  try {
    return await task();
  } finally {
    hasPendingRequest = false;
  }
}

/**
 * Blocks commands that edit or decide the meme until `time`, and mirrors that in `aria-busy`.
 * @param {number} time A `performance.now()` value, or Infinity.
 */
export function blockInputUntil(time) {
  inputEnabledAt = time;
  clearTimeout(inputTimerId);
  const card = getElement("card");
  card.ariaBusy = "true";
  if (time < Infinity)
    inputTimerId = setTimeout(() => card.setAttribute("aria-busy", "false"), time - performance.now() + 2);
}

/** Blocks input for at least `INPUT_DELAY_MS` from now. */
export const extendInputDelay = () =>
  blockInputUntil(Math.max(inputEnabledAt, performance.now() + INPUT_DELAY_MS));

/** Returns whether the input delay is still running. */
export const isInputBlocked = () => performance.now() < inputEnabledAt;
