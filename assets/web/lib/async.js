// Timers and polling.

/** @import { Pending } from "./api.js" */

const RETRY_INTERVAL_MS = 200;

/**
 * Resolves after `milliseconds`.
 * @param {number} milliseconds
 * @returns {Promise<void>}
 */
export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/**
 * Repeats a request while its response is pending.
 * @template {object} T
 * @param {() => Promise<T | Pending>} sendRequest
 * @param {() => boolean} isNeeded
 * @param {(message: string) => void} showProgress
 * @returns {Promise<T | null>} Null once `isNeeded` returns false.
 */
export async function pollUntilReady(sendRequest, isNeeded, showProgress) {
  while (isNeeded()) {
    const response = await sendRequest();
    if (!isNeeded()) break;
    if (!("pending_message" in response)) return response;
    showProgress(response.pending_message);
    await sleep(RETRY_INTERVAL_MS);
  }
  return null;
}
