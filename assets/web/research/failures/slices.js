// The error rate of each slice of the sample, sorted by the lower bound of its confidence interval.

/** @import { Slice, SliceReport } from "../../lib/api.js" */
/** @import { ViewContent, ViewLoader } from "./panel.js" */

import * as api from "../../lib/api.js";
import { createElement } from "../../lib/dom.js";
import { formatNumber, formatRate } from "../../lib/format.js";
import {
  createIntervalBar,
  createLinkButton,
  createPlaceholder,
  createSection,
  createSegmentedControl,
  createTable,
} from "../components.js";
import { createDrillDown } from "./sample.js";

/** @type {Record<string, string>} */
const SLICE_KIND_LABELS = {
  entity: "Entity",
  concept: "Concept",
  target: "Target",
  length: "Text length",
  cluster: "Similar memes",
  tag: "Tag",
};

let selectedSliceKind = "entity";

/**
 * @param {Slice} slice
 * @param {string} sliceKind
 * @param {number} overallErrorRate
 */
function createSliceRow(slice, sliceKind, overallErrorRate) {
  const { slice: name, error: errorRate, low, high } = slice;
  const drillDown = createDrillDown(`${SLICE_KIND_LABELS[sliceKind]}: ${name}`, (sample) =>
    api.fetchIdsInSlice(sample, sliceKind, name),
  );
  return [
    createLinkButton(name, drillDown),
    ...[slice.memes, slice.errors, slice.missed, slice.false_alarms].map(formatNumber),
    createElement("b", {}, formatRate(errorRate)),
    `${formatRate(low)} to ${formatRate(high)}`,
    createIntervalBar({ low, estimate: errorRate, high, reference: overallErrorRate }),
  ];
}

/**
 * @param {SliceReport} report
 * @param {string} sliceKind
 * @param {() => Promise<void>} reloadView
 * @returns {ViewContent}
 */
function buildContent(
  { slices, slice_count: sliceCount, error_rate: overallErrorRate },
  sliceKind,
  reloadView,
) {
  const rows = slices.map((slice) => createSliceRow(slice, sliceKind, overallErrorRate));
  const headings = [
    SLICE_KIND_LABELS[sliceKind],
    "Memes",
    "Errors",
    "Misses",
    "False alarms",
    "Error",
    "95% interval",
    `Against all memes (${formatRate(overallErrorRate)})`,
  ];
  const emptyMessage =
    sliceKind === "tag"
      ? "No tag is on five labelled memes yet. Open a mistake, and tag what went wrong."
      : "No slice has five labelled memes yet. Review more, or try another kind of slice.";
  const truncationNote =
    sliceCount > rows.length ? `, the first ${rows.length} of ${formatNumber(sliceCount)}` : "";
  const hint = `By the low end of the interval${truncationNote}. A slice opens its memes, the mistakes first`;
  const kindControl = createSegmentedControl("Slice by", SLICE_KIND_LABELS, sliceKind, (value) => {
    selectedSliceKind = value;
    return reloadView();
  });
  const table = rows.length ? createTable(headings, rows) : createPlaceholder(emptyMessage);
  return { children: [createSection("Where the verdict is wrong most often", hint, kindControl, table)] };
}

/**
 * Loads the Slices view.
 * @type {ViewLoader}
 */
export const loadSlicesView = async ({ sample, reloadView }) => {
  const sliceKind = selectedSliceKind;
  const report = await api.fetchSliceReport(sample, sliceKind);
  return { report, requiresLabels: true, buildContent: () => buildContent(report, sliceKind, reloadView) };
};
