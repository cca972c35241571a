// The Models tab: retraining with its progress, and the list of versions.

/** @import { EpochLoss, ModelJob, ModelVersion, VersionList } from "../lib/api.js" */
/** @import { Attributes } from "../lib/dom.js" */

import * as api from "../lib/api.js";
import {
  createElement,
  downloadFile,
  getButton,
  getElement,
  getSelect,
  getTypedElement,
  requireElement,
  updateText,
} from "../lib/dom.js";
import { formatCount, formatLocalTime, formatNumber, joinParts } from "../lib/format.js";
import {
  compareSelectedVersions,
  compareVersions,
  renderComparisonOptions,
  resumeComparison,
} from "./comparison.js";
import { bindAction, createButton, createNotices, createTable } from "./components.js";
import { isPanelActive, runAndReportErrors, showPanelMessage } from "./panels.js";
import {
  createPlotContainer,
  getColumn,
  getThemeColor,
  purgeAndReplaceChildren,
  renderPlot,
} from "./plots.js";

const JOB_POLL_INTERVAL_MS = 1000;
const ORIGIN_LABELS = { shipped: "Shipped", trained: "Trained", retrained: "Retrained" };

/** @type {string[] | null} */
let knownVersionIds = null;
let lastJobKey = "";
let lastJobLossesJson = "";
let renderedLossesJson = "";

/**
 * @param {HTMLElement} container
 * @param {string} task
 * @param {EpochLoss[]} losses
 */
function renderLossCurve(container, task, losses) {
  const traceDefaults = { x: getColumn(losses, "epoch"), mode: "lines+markers" };
  const traces = [
    {
      ...traceDefaults,
      name: "Training",
      y: getColumn(losses, "training"),
      line: { color: getThemeColor("accent") },
    },
    {
      ...traceDefaults,
      name: "Hold-out",
      y: getColumn(losses, "held_out"),
      line: { color: getThemeColor("positive"), dash: "dash" },
    },
  ];
  return renderPlot(container, traces, {
    xaxis: { title: { text: "Epoch" }, dtick: 1, fixedrange: true },
    yaxis: { title: { text: `Loss, ${task}` }, fixedrange: true },
    showlegend: true,
    legend: { orientation: "h", y: 1.2 },
  });
}

/**
 * @param {string} title
 * @param {EpochLoss[]} losses
 */
async function renderLosses(title, losses) {
  const lossesJson = JSON.stringify([title, losses]);
  if (lossesJson === renderedLossesJson) return;
  renderedLossesJson = lossesJson;
  getElement("losses-title").textContent = losses.length ? title : "";
  const parent = getElement("losses");
  const lossesByTask = [...Map.groupBy(losses, (loss) => loss.task)];
  if (lossesByTask.length !== parent.children.length)
    purgeAndReplaceChildren(parent, ...lossesByTask.map(() => createPlotContainer("Loss curve")));
  const containers = [...parent.children];
  for (const [index, [task, taskLosses]] of lossesByTask.entries()) {
    await renderLossCurve(
      requireElement(containers[index], HTMLElement, "a plot container"),
      task,
      taskLosses,
    );
  }
}

/** @param {{active_version_id: string}} response */
async function showVersionChange({ active_version_id: activeId }) {
  showPanelMessage(`${activeId} is in use. The queue is being scored again.`);
  await loadVersions();
}

/**
 * @param {ModelVersion} version
 * @param {VersionList} versionList
 */
function createVersionActions({ id, losses }, { active_version_id: activeId, is_pinned: isPinned }) {
  /** @type {(label: string, action: () => unknown, attributes?: Attributes) => HTMLElement} */
  const createAction = (label, action, attributes) =>
    createButton(label, action, { "aria-label": `${label} ${id}`, ...attributes });
  const toolbar = createElement("span", { class: "toolbar" });
  if (id !== activeId) toolbar.append(createAction("Compare", () => compareVersions(activeId ?? "", id)));
  if (id !== activeId && !isPinned) {
    toolbar.append(
      createAction("Promote", () => api.promoteVersion(id).then(showVersionChange), { class: "primary" }),
    );
  }
  if (losses.length) toolbar.append(createAction("Losses", () => renderLosses(`Version ${id}`, losses)));
  toolbar.append(
    createAction("Export", async () => downloadFile((await api.exportVersion(id)).download_url)),
  );
  return toolbar;
}

/**
 * @param {ModelVersion} version
 * @param {VersionList} versionList
 */
function createVersionRow(version, versionList) {
  const {
    id,
    origin,
    parent,
    author,
    created_at: createdAt,
    learnt: exampleCounts,
    figures: metrics,
    config,
  } = version;
  const trainingSets = Object.entries(exampleCounts).map(
    ([task, count]) => `${task} from ${formatCount(count)}`,
  );
  const activeBadge =
    id === versionList.active_version_id
      ? createElement("span", { class: "badge active-version" }, "in use")
      : "";
  return [
    [createElement("code", {}, id), " ", activeBadge],
    [
      createElement("span", {}, ORIGIN_LABELS[origin] + (parent ? ` from ${parent}` : "")),
      createElement("p", { class: "muted" }, joinParts(author, formatLocalTime(createdAt), ...trainingSets)),
      createElement(
        "details",
        {},
        createElement("summary", {}, "Config"),
        createElement("pre", {}, JSON.stringify(config, null, 2)),
      ),
    ],
    ...["Harm AUC", "Roles macro-F1"].map((name) => metrics[name]?.toFixed(1) ?? "–"),
    createVersionActions(version, versionList),
  ];
}

/** Renders the versions, and returns those that were added since the previous call. */
async function loadVersions() {
  const versionList = await api.fetchVersions();
  const {
    versions,
    promotions,
    is_pinned: isPinned,
    labelled_count: labelledCount,
    error: errorMessage,
  } = versionList;
  const warnings = errorMessage ? [errorMessage] : [];
  if (isPinned)
    warnings.push(
      "The `weights` setting (MEMEDESK_WEIGHTS) names the weights in use, so nothing can be promoted.",
    );
  const headings = ["Version", "Made", "Harm AUC then", "Roles F1 then", ""];
  const rows = versions.map((version) => createVersionRow(version, versionList));
  getElement("versions").replaceChildren(...createNotices(warnings), createTable(headings, rows));
  getElement("roll-back").hidden = isPinned || !promotions.length;
  getElement("roll-back").textContent = `Roll back to ${promotions.at(-2)?.version ?? "the shipped weights"}`;
  getElement("retrain-description").textContent = labelledCount
    ? `Starts from the version in use, and learns from the ${formatCount(labelledCount)} with labels, less a fixed hold-out of about one in five. Nothing is promoted by itself.`
    : "Retraining learns from final labels, and none of your memes has one yet. Review some, or import labelled memes.";
  renderComparisonOptions(versionList);
  const previousIds = knownVersionIds;
  knownVersionIds = getColumn(versions, "id");
  return previousIds ? versions.filter(({ id }) => !previousIds.includes(id)) : [];
}

/**
 * @param {ModelJob | null} job
 * @param {boolean} isRunning
 */
function renderJob(job, isRunning) {
  const { state, message = "", done = 0, total = 0 } = job ?? {};
  const progressBar = getTypedElement("job-progress", HTMLProgressElement);
  progressBar.hidden = !isRunning;
  if (total) Object.assign(progressBar, { max: total, value: done });
  else progressBar.removeAttribute("value");
  getButton("retrain").disabled = getButton("import-version").disabled = isRunning;
  getButton("job-cancel").hidden = !isRunning;
  getButton("job-cancel").disabled = state === "cancelling";
  const progressText = total ? `: ${formatNumber(done)} of ${formatNumber(total)}` : "…";
  updateText(
    getElement("job-message"),
    state === "cancelling" ? "Cancelling…" : message + (isRunning ? progressText : ""),
  );
  getElement("job-message").classList.toggle("notice", state === "failed");
}

/**
 * Resumes a waiting comparison, or compares a new version with its parent.
 * @param {ModelJob | null} job
 */
async function handleJobEnd(job) {
  const [newVersion] = await loadVersions();
  if (resumeComparison(job?.state === "done")) return;
  if (newVersion?.parent && knownVersionIds?.includes(newVersion.parent))
    compareVersions(newVersion.parent, newVersion.id);
}

async function refreshJob() {
  const { job, is_active: isRunning } = await api.fetchModelJob();
  renderJob(job, isRunning);
  const previousJobKey = lastJobKey;
  lastJobKey = `${job?.id} ${isRunning}`;
  if (previousJobKey && previousJobKey !== lastJobKey && !isRunning) await handleJobEnd(job);
  const losses = job?.losses ?? [];
  const lossesJson = JSON.stringify(losses);
  if (lossesJson === lastJobLossesJson) return;
  lastJobLossesJson = lossesJson;
  await renderLosses("The latest retraining", losses);
}

/** @type {import("./panels.js").PanelController} */
export const modelsPanel = {
  init() {
    bindAction(getButton("retrain"), () =>
      api.startRetraining(getSelect("retrain-only").value || null).then(refreshJob),
    );
    bindAction(getButton("job-cancel"), () => api.cancelModelJob().then(refreshJob));
    bindAction(getButton("roll-back"), () => api.rollBackVersion().then(showVersionChange));
    bindAction(getButton("compare"), compareSelectedVersions);
    bindAction(getButton("import-version"), () => getElement("version-upload").click());
    setInterval(() => isPanelActive("models-panel") && runAndReportErrors(refreshJob), JOB_POLL_INTERVAL_MS);
  },
  refresh: () => refreshJob().then(loadVersions),
};
