// The t-SNE map. Groups differ in marker shape as well as in color.

/** @import { MapPoint, MapReport } from "../../lib/api.js" */
/** @import { ThemeColor } from "../plots.js" */
/** @import { ViewContent, ViewContext, ViewLoader } from "./panel.js" */

import * as api from "../../lib/api.js";
import { sleep } from "../../lib/async.js";
import { createElement } from "../../lib/dom.js";
import { formatCount } from "../../lib/format.js";
import { HARMFUL } from "../../lib/labels.js";
import { createPlaceholder, createSection, createSegmentedControl } from "../components.js";
import { loadGallery } from "../gallery.js";
import { openInspector } from "../inspector.js";
import { runAndReportErrors } from "../panels.js";
import { createPlotContainer, getColumn, getThemeColor, renderPlot } from "../plots.js";
import { showSubset } from "./sample.js";

const LAYOUT_POLL_INTERVAL_MS = 1000;
const PREVIEW_DELAY_MS = 120;
/** @type {Record<string, {name: string, color: ThemeColor, symbol: string, matches: (point: MapPoint) => boolean}[]>} */
const GROUPS_BY_COLOR_MODE = {
  label: [
    { name: "Not harmful", color: "negative", symbol: "circle", matches: ({ label }) => label !== HARMFUL },
    { name: "Harmful", color: "positive", symbol: "diamond", matches: ({ label }) => label === HARMFUL },
  ],
  error: [
    {
      name: "Right",
      color: "border-color",
      symbol: "circle",
      matches: ({ label, verdict }) => label === verdict,
    },
    {
      name: "False alarm",
      color: "negative",
      symbol: "square",
      matches: ({ label, verdict }) => label !== verdict && verdict === HARMFUL,
    },
    {
      name: "Missed",
      color: "positive",
      symbol: "x",
      matches: ({ label, verdict }) => label !== verdict && label === HARMFUL,
    },
  ],
};

let colorMode = "label";

/**
 * @param {HTMLElement} container
 * @param {MapPoint[]} points
 */
function renderMap(container, points) {
  const traces = GROUPS_BY_COLOR_MODE[colorMode].map(({ name, color, symbol, matches }) => {
    const members = points.filter(matches);
    return {
      name: `${name} (${members.length})`,
      x: getColumn(members, "x"),
      y: getColumn(members, "y"),
      customdata: getColumn(members, "id"),
      mode: "markers",
      hoverinfo: "none",
      marker: { color: getThemeColor(color), symbol, size: points.length > 300 ? 7 : 11, opacity: 0.85 },
    };
  });
  const layout = {
    xaxis: { visible: false },
    yaxis: { visible: false },
    dragmode: "lasso",
    showlegend: true,
    legend: { orientation: "h", y: 1.05 },
    uirevision: 1,
    modebar: {
      bgcolor: getThemeColor("surface"),
      color: getThemeColor("muted"),
      activecolor: getThemeColor("accent"),
    },
  };
  return renderPlot(container, traces, layout, {
    displayModeBar: true,
    scrollZoom: true,
    modeBarButtons: [["lasso2d", "select2d", "pan2d", "resetScale2d"]],
  });
}

/**
 * @param {Plotly.PlotElement} plot
 * @param {HTMLElement} preview
 */
function addMapListeners(plot, preview) {
  let hoveredId = 0;
  /** @param {number} memeId */
  const showPreview = async (memeId) => {
    hoveredId = memeId;
    await sleep(PREVIEW_DELAY_MS);
    if (hoveredId !== memeId) return;
    const gallery = await loadGallery([memeId]);
    if (hoveredId === memeId) preview.replaceChildren(gallery);
  };
  plot.on("plotly_hover", ({ points: [{ customdata: memeId }] }) =>
    runAndReportErrors(() => showPreview(memeId)),
  );
  plot.on("plotly_click", ({ points: [{ customdata: memeId }] }) =>
    runAndReportErrors(() => openInspector(memeId, [memeId])),
  );
  plot.on("plotly_selected", (event) => {
    const ids = getColumn(event?.points ?? [], "customdata");
    if (ids.length) runAndReportErrors(() => showSubset("Chosen on the map", { ids, count: ids.length }));
  });
}

/**
 * @param {MapReport} report
 * @param {ViewContext} context
 * @returns {ViewContent}
 */
function buildContent({ points, summary }, { sample, isCurrent, reloadView }) {
  if (!points) {
    return {
      children: [createPlaceholder("Laying out the map, which takes some seconds…")],
      onMount: () => sleep(LAYOUT_POLL_INTERVAL_MS).then(() => (isCurrent() ? reloadView() : undefined)),
    };
  }
  if (!points.length)
    return {
      children: [
        createPlaceholder(
          "The map needs five different memes that are analysed and labelled. Review a few more.",
        ),
      ],
    };
  const container = createPlotContainer("Map of the memes", { isTall: true });
  const preview = createElement(
    "div",
    {},
    createElement("p", { class: "muted" }, "Point at a meme to see it."),
  );
  const colorControl = createSegmentedControl(
    "Colour by",
    { label: "By label", error: "By error" },
    colorMode,
    (value) => {
      colorMode = value;
      return renderMap(container, points);
    },
  );
  const samplePrefix = points.length < summary.labelled_counts[sample.exposure] ? "a sample of " : "";
  const hint = `t-SNE of ${samplePrefix}${formatCount(points.length)}, by picture and text. Click one to open it, or draw round several`;
  const sideColumn = createElement("div", { class: "main-column" }, colorControl, preview);
  return {
    children: [
      createSection("Map", hint, createElement("div", { class: "columns map" }, container, sideColumn)),
    ],
    async onMount() {
      const plot = await renderMap(container, points);
      if (plot) addMapListeners(plot, preview);
    },
  };
}

/**
 * Loads the Map view.
 * @type {ViewLoader}
 */
export const loadMapView = async (context) => {
  const report = await api.fetchMapReport(context.sample);
  return { report, requiresLabels: true, buildContent: () => buildContent(report, context) };
};
