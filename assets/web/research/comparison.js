// Compares two model versions on the hold-out, and lists the memes that the second fixed and broke.

/** @import { Comparison, MetricDifference, PredictionChange } from "../lib/api.js" */

import * as api from "../lib/api.js";
import { createElement, getElement, getSelect } from "../lib/dom.js";
import { getErrorMessage } from "../lib/errors.js";
import { formatCount, formatNumber, joinParts } from "../lib/format.js";
import {
  createIntervalBar,
  createLinkButton,
  createNotices,
  createPlaceholder,
  createTable,
} from "./components.js";
import { loadGallery } from "./gallery.js";
import { showInMemesTab } from "./navigation.js";

const MAX_LISTED_CHANGES = 5;

let isAwaitingScores = false;
let latestRequestId = 0;

/** @param {number} points */
const formatSigned = (points) => (points > 0 ? "+" : "") + points.toFixed(1);

/** @param {MetricDifference} metric */
function createSignificanceLabel({ low, high }) {
  if (low > 0) return createElement("span", { class: "success-text" }, "▲ better");
  if (high < 0) return createElement("span", { class: "error-text" }, "▼ worse");
  return createElement("span", { class: "muted" }, "not clear");
}

/**
 * @param {MetricDifference} metric
 * @param {number} axisLimit The difference, in percentage points, at either end of the interval bar.
 */
function createMetricRow(metric, axisLimit) {
  const { figure: name, cases, before, after, difference, low, high } = metric;
  /** @param {number} points */
  const toPosition = (points) => 0.5 + points / (2 * axisLimit);
  return [
    name,
    formatNumber(cases),
    before.toFixed(1),
    after.toFixed(1),
    createElement("b", {}, formatSigned(difference)),
    `${formatSigned(low)} to ${formatSigned(high)}`,
    createIntervalBar({
      low: toPosition(low),
      estimate: toPosition(difference),
      high: toPosition(high),
      reference: 0.5,
    }),
    createSignificanceLabel(metric),
  ];
}

/**
 * @param {PredictionChange[]} changes
 * @param {PredictionChange["outcome"]} outcome
 * @param {string} title
 */
async function buildChangeList(changes, outcome, title) {
  /** @type {Map<number, string>} */
  const notesById = new Map();
  for (const { id, entity, before, after } of changes.filter((change) => change.outcome === outcome)) {
    notesById.set(id, joinParts(notesById.get(id), `${entity ? `${entity}: ` : ""}${before} → ${after}`));
  }
  const memeIds = [...notesById.keys()];
  const heading = createElement(
    "div",
    { class: "heading" },
    createElement("h2", {}, `${title}: ${formatCount(memeIds.length)}`),
  );
  if (!memeIds.length) return [heading];
  heading.append(
    createLinkButton("See all", () =>
      showInMemesTab({ only: memeIds, title: `${title} by ${getSelect("compare-after").value}` }),
    ),
  );
  return [heading, await loadGallery(memeIds.slice(0, MAX_LISTED_CHANGES), notesById)];
}

/** @param {Comparison} comparison */
async function buildComparison({ metrics, changes, meme_count: memeCount, warnings }) {
  const axisLimit =
    1.1 * Math.max(1, ...metrics.flatMap(({ low, high, difference }) => [-low, high, Math.abs(difference)]));
  const headings = ["Figure", "Cases", "Before", "After", "Difference", "95% interval", "", ""];
  const changeLists = await Promise.all([
    buildChangeList(changes, "fixed", "Fixed"),
    buildChangeList(changes, "broken", "Broken"),
  ]);
  return [
    createElement(
      "p",
      { class: "muted" },
      `On ${formatCount(memeCount, "held-out meme")}, against today's labels, with a paired bootstrap over groups of copies.`,
    ),
    ...createNotices(warnings),
    metrics.length
      ? createTable(
          headings,
          metrics.map((metric) => createMetricRow(metric, axisLimit)),
        )
      : createPlaceholder(
          "The figures need both verdicts, or two roles, in the hold-out. Review more memes.",
        ),
    ...changeLists.flat(),
  ];
}

/**
 * Compares the two selected versions.
 * @param {{allowScoring?: boolean}} [options] Whether the server may start a job to score the hold-out.
 */
export async function compareSelectedVersions({ allowScoring = true } = {}) {
  const baselineId = getSelect("compare-before").value;
  const candidateId = getSelect("compare-after").value;
  const requestId = ++latestRequestId;
  /** @param {...HTMLElement} children */
  const render = (...children) => {
    if (requestId === latestRequestId) getElement("comparison").replaceChildren(...children);
  };
  if (baselineId === candidateId) return render(createPlaceholder("Choose two different versions."));
  render(createPlaceholder("Comparing…"));
  try {
    const response = await api.compareVersions(baselineId, candidateId, allowScoring);
    isAwaitingScores = "is_scoring" in response;
    if ("is_scoring" in response)
      render(createPlaceholder("Scoring the hold-out with both versions. The progress is on the left."));
    else render(...(await buildComparison(response)));
  } catch (error) {
    render(createPlaceholder(getErrorMessage(error)));
  }
}

/**
 * Selects two versions, and compares them.
 * @param {string} baselineId
 * @param {string} candidateId
 */
export function compareVersions(baselineId, candidateId) {
  getSelect("compare-before").value = baselineId;
  getSelect("compare-after").value = candidateId;
  return compareSelectedVersions();
}

/**
 * Continues a comparison that was waiting for a scoring job, and returns whether there was one.
 * @param {boolean} didJobSucceed
 */
export function resumeComparison(didJobSucceed) {
  if (!isAwaitingScores) return false;
  isAwaitingScores = false;
  if (didJobSucceed) compareSelectedVersions({ allowScoring: false });
  else getElement("comparison").replaceChildren(createPlaceholder("The hold-out was not scored."));
  return true;
}

/**
 * Lists the versions to compare, and keeps the user's selection.
 * @param {api.VersionList} versionList
 */
export function renderComparisonOptions({ versions, active_version_id: activeId }) {
  const defaultIds = {
    "compare-before": activeId,
    "compare-after": versions.find(({ id }) => id !== activeId)?.id ?? activeId,
  };
  for (const [selectId, defaultId] of Object.entries(defaultIds)) {
    const select = getSelect(selectId);
    const selectedId = select.options.length > 1 ? select.value : defaultId;
    select.replaceChildren(
      ...versions.map(
        ({ id }) => new Option(id + (id === activeId ? " (in use)" : ""), id, false, id === selectedId),
      ),
    );
  }
  if (latestRequestId) return;
  const hint =
    versions.length > 1
      ? "Press Compare to see whether a version is better."
      : "Retrain or import a second version, and compare it here.";
  getElement("comparison").replaceChildren(createPlaceholder(hint));
}
