// The queue counts, background activities, error banner and status message.

/** @import { Activity, Status } from "../lib/api.js" */

import { getElement, getSelect, updateText } from "../lib/dom.js";
import { OPTIONS } from "../lib/options.js";

/**
 * Shows a message at the bottom of the review screen.
 * @param {string} message
 * @param {{isWarning?: boolean}} [options]
 */
export function showStatusMessage(message, { isWarning = false } = {}) {
  const element = getElement("message");
  element.textContent = element.title = message;
  element.classList.toggle("notice", isWarning);
}

/**
 * Shows a highlighted status message.
 * @param {string} message
 */
export const showWarningMessage = (message) => showStatusMessage(message, { isWarning: true });

/**
 * Shows `messages` in the error banner, or hides it if there are none.
 * @param {string[]} messages
 */
export function renderErrorBanner(messages) {
  getElement("error-banner").hidden = !messages.length;
  updateText(getElement("error-text"), messages.join(" "));
}

/** @param {Activity} activity */
const formatProgress = ({ message, done, total }) => message + (total ? ` ${done}/${total}` : "…");

/**
 * Renders the top bar and the error banner.
 * @param {Status} status
 */
export function renderStatus(status) {
  const {
    queue_sizes: remainingCounts,
    matching_count: matchingCount,
    decided_today_count: decidedTodayCount,
    quarantined_count: quarantinedCount,
    failed_count: failedCount,
    tasks: activities,
  } = status;
  const queueSelect = getSelect("queue");
  for (const option of queueSelect.options) {
    const label = `${option.dataset.label} (${remainingCounts[option.value] ?? 0})`;
    if (option.text !== label) option.text = label;
    option.hidden =
      !remainingCounts[option.value] &&
      !["own", OPTIONS.defaultQueue, queueSelect.value].includes(option.value);
  }
  const matchPrefix = matchingCount === null ? "" : `${matchingCount} of `;
  getElement("counts").textContent =
    `${matchPrefix}${remainingCounts[queueSelect.value]} left · ${decidedTodayCount} today`;
  if (quarantinedCount) getElement("counts").append(` · ${quarantinedCount} in quarantine`);
  const progress = activities
    .filter((activity) => !activity.failed)
    .map(formatProgress)
    .join(" · ");
  getElement("activity").textContent = getElement("activity").title = progress;
  getElement("retry").hidden = !status.can_retry;
  getElement("install").hidden = !status.can_install;

  const errors = activities.filter((activity) => activity.failed).map((activity) => activity.message);
  if (failedCount)
    errors.push(`${failedCount} ${failedCount === 1 ? "meme" : "memes"} could not be analysed.`);
  renderErrorBanner(errors);
}
