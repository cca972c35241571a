// The verdict's metrics, confusion matrix and curves, and the effect of another threshold.

/** @import { Metric, ReliabilityBin, ThresholdRow, VerdictReport } from "../../lib/api.js" */
/** @import { ViewContent, ViewLoader } from "./panel.js" */

import * as api from "../../lib/api.js";
import { createElement } from "../../lib/dom.js";
import { formatNumber, formatPercent, formatRate } from "../../lib/format.js";
import { HARMFUL, NOT_HARMFUL } from "../../lib/labels.js";
import { createLinkButton, createPlaceholder, createSection } from "../components.js";
import { loadGallery } from "../gallery.js";
import { runAndReportErrors } from "../panels.js";
import { createPlotContainer, getColumn, getThemeColor, renderPlot } from "../plots.js";
import { createConfusionMatrix } from "./confusion-matrix.js";
import { createDrillDown } from "./sample.js";

/** @typedef {{key: keyof ThresholdRow, title: string}} CurveAxis */

/** @type {CurveAxis} */
const FALSE_POSITIVE_AXIS = { key: "false_alarm_rate", title: "False alarms" };
/** @type {CurveAxis} */
const RECALL_AXIS = { key: "recall", title: "Recall" };
/** @type {CurveAxis} */
const PRECISION_AXIS = { key: "precision", title: "Precision" };

/** Also the index into a report's `thresholds`. */
let thresholdPercent = 50;

/** @param {string} title */
const createPercentAxis = (title) => ({
  title: { text: title },
  range: [-0.02, 1.02],
  tickformat: ".0%",
  hoverformat: ".1%",
  fixedrange: true,
});
const createDiagonalTrace = () => ({
  x: [0, 1],
  y: [0, 1],
  mode: "lines",
  hoverinfo: "skip",
  line: { color: getThemeColor("muted"), dash: "dot", width: 1 },
});

/**
 * @param {string} name
 * @param {HTMLElement} value
 * @param {string} detail
 */
const createStatistic = (name, value, detail) =>
  createElement("div", { class: "metric" }, name, value, createElement("span", { class: "muted" }, detail));

/** @param {Metric} metric */
const createMetric = ({ figure: name, memes: memeCount, value, low, high }) =>
  createStatistic(
    name,
    createElement("b", {}, formatRate(value)),
    `${formatRate(low)} to ${formatRate(high)}, of ${formatNumber(memeCount)}`,
  );

/**
 * @param {ThresholdRow} row
 * @param {number} analysedCount
 */
function createThresholdStatistics(row, analysedCount) {
  const {
    threshold,
    flagged,
    caught: truePositives,
    missed: falseNegatives,
    false_alarms: falsePositives,
  } = row;
  /** @type {(name: string, count: number, label: string, detail: string) => HTMLElement} */
  const createErrorStatistic = (name, count, label, detail) => {
    const drillDown = createDrillDown(`${name} at ${formatPercent(threshold)}`, (sample) =>
      api.fetchIdsByVerdict(sample, { label, threshold }),
    );
    return createStatistic(name, createLinkButton(formatNumber(count), drillDown), detail);
  };
  return [
    createStatistic(
      "Workload",
      createElement("b", {}, formatNumber(flagged)),
      `${formatPercent(flagged / analysedCount)} of ${formatNumber(analysedCount)} analysed are flagged`,
    ),
    createErrorStatistic(
      "Misses",
      falseNegatives,
      HARMFUL,
      `of ${formatNumber(truePositives + falseNegatives)} labelled harmful`,
    ),
    createErrorStatistic(
      "False alarms",
      falsePositives,
      NOT_HARMFUL,
      `${formatRate(row.false_alarm_rate)} of those labelled not harmful`,
    ),
  ];
}

/**
 * @param {ThresholdRow[]} rows
 * @param {number} analysedCount
 * @param {() => void} onChange
 */
function createThresholdControl(rows, analysedCount, onChange) {
  const slider = createElement("input", {
    type: "range",
    min: 0,
    max: 100,
    value: thresholdPercent,
    "aria-label": "Threshold",
  });
  const valueLabel = createElement("b", {});
  const statistics = createElement("div", { class: "metrics", id: "threshold-statistics" });
  const renderThreshold = () => {
    const row = rows[thresholdPercent];
    valueLabel.textContent = formatPercent(row.threshold);
    statistics.replaceChildren(...createThresholdStatistics(row, analysedCount));
  };
  slider.addEventListener("input", () => {
    thresholdPercent = Number(slider.value);
    renderThreshold();
    onChange();
  });
  renderThreshold();
  return [createElement("label", { class: "toolbar" }, "Flag from", slider, valueLabel), statistics];
}

/**
 * @param {HTMLElement} container
 * @param {ThresholdRow[]} rows
 * @param {CurveAxis} xAxis
 * @param {CurveAxis} yAxis
 * @param {...object} backgroundTraces
 */
function renderCurve(container, rows, xAxis, yAxis, ...backgroundTraces) {
  /** @param {ThresholdRow[]} points */
  const createTrace = (points) => ({
    x: getColumn(points, xAxis.key),
    y: getColumn(points, yAxis.key),
    customdata: getColumn(points, "threshold"),
    hovertemplate: `Threshold %{customdata:.0%}<br>${xAxis.title} %{x}<br>${yAxis.title} %{y}<extra></extra>`,
  });
  const curve = { ...createTrace(rows), mode: "lines", line: { color: getThemeColor("accent") } };
  const operatingPoint = {
    ...createTrace([rows[thresholdPercent]]),
    mode: "markers",
    marker: { color: getThemeColor("positive"), size: 11 },
  };
  return renderPlot(container, [...backgroundTraces, curve, operatingPoint], {
    xaxis: createPercentAxis(xAxis.title),
    yaxis: createPercentAxis(yAxis.title),
  });
}

/**
 * @param {HTMLElement} container
 * @param {ReliabilityBin[]} bins
 */
function renderReliabilityDiagram(container, bins) {
  const trace = {
    x: getColumn(bins, "probability"),
    y: getColumn(bins, "share"),
    customdata: getColumn(bins, "memes"),
    error_y: {
      array: bins.map((bin) => bin.high - bin.share),
      arrayminus: bins.map((bin) => bin.share - bin.low),
      thickness: 1,
    },
    mode: "lines+markers",
    line: { color: getThemeColor("accent") },
    hovertemplate: "%{customdata} memes<br>said %{x}, were %{y}<extra></extra>",
  };
  return renderPlot(container, [createDiagonalTrace(), trace], {
    xaxis: createPercentAxis("Model's probability"),
    yaxis: createPercentAxis("Labelled harmful"),
  });
}

/** @param {number[]} errorIds */
async function buildErrorsSection(errorIds) {
  const title = "The most confident mistakes";
  if (!errorIds.length)
    return createSection(title, "", createPlaceholder("The model agrees with every label here."));
  const seeAllButton = createLinkButton(
    "See all",
    createDrillDown("Mistakes, the most confident first", api.fetchIdsByVerdict),
  );
  return createSection(title, seeAllButton, await loadGallery(errorIds));
}

/**
 * @param {VerdictReport} report
 * @param {string} exposure
 * @returns {Promise<ViewContent>}
 */
async function buildContent(report, exposure) {
  const { metrics, confusion, thresholds, reliability, mistake_ids: errorIds, summary } = report;
  const rocPlot = createPlotContainer("ROC");
  const precisionRecallPlot = createPlotContainer("Precision and recall");
  const reliabilityPlot = createPlotContainer("Reliability");
  const hasBothClasses = metrics.some((metric) => metric.figure === "AUC");
  const renderCurves = async () => {
    await renderCurve(rocPlot, thresholds, FALSE_POSITIVE_AXIS, RECALL_AXIS, createDiagonalTrace());
    await renderCurve(precisionRecallPlot, thresholds, RECALL_AXIS, PRECISION_AXIS);
  };
  const matrix = createConfusionMatrix(confusion, (sample, label, verdict) =>
    api.fetchIdsByVerdict(sample, { label, verdict }),
  );
  const thresholdControl = createThresholdControl(thresholds, summary.analysed_counts[exposure], () =>
    runAndReportErrors(renderCurves),
  );
  const summaryRow = createElement(
    "div",
    { class: "columns" },
    createSection("Confusion matrix", "A cell opens its memes", matrix),
    createSection(
      "Figures",
      "With 95% intervals",
      createElement("div", { class: "metrics two-columns" }, ...metrics.map(createMetric)),
    ),
    createSection("Threshold", "A trial: the model's own stays", ...thresholdControl),
  );
  const plotRow = createElement(
    "div",
    { class: "columns" },
    createSection("ROC", "The dot is the threshold", rocPlot),
    createSection("Precision and recall", "The dot is the threshold", precisionRecallPlot),
    createSection("Reliability", "On the diagonal, 80% means 80%", reliabilityPlot),
  );
  return {
    children: [
      summaryRow,
      hasBothClasses
        ? plotRow
        : createPlaceholder("The curves need labels of both verdicts. Review more memes."),
      await buildErrorsSection(errorIds),
    ],
    onMount: () =>
      hasBothClasses && renderCurves().then(() => renderReliabilityDiagram(reliabilityPlot, reliability)),
  };
}

/**
 * Loads the Verdicts view.
 * @type {ViewLoader}
 */
export const loadVerdictsView = async ({ sample }) => {
  const report = await api.fetchVerdictReport(sample);
  return { report, requiresLabels: true, buildContent: () => buildContent(report, sample.exposure) };
};
