// Loads Plotly on demand, and themes its plots. Plotly parses markup in labels, so never pass it users' text.

/** @import { Child } from "../lib/dom.js" */

import { CONNECTION_ERROR_MESSAGE, PLOTLY_URL } from "../lib/api.js";
import { createElement, getElement } from "../lib/dom.js";

/** @typedef {"text-color" | "muted" | "surface" | "surface-muted" | "border-color" | "accent" | "positive" | "negative"} ThemeColor */

/** @type {Promise<unknown> | null} */
let plotlyLoaded = null;

function loadPlotly() {
  plotlyLoaded ??= new Promise((resolve, reject) => {
    const script = createElement("script", { src: PLOTLY_URL });
    script.addEventListener("load", resolve);
    script.addEventListener("error", () => {
      plotlyLoaded = null;
      reject(new Error(CONNECTION_ERROR_MESSAGE));
    });
    document.head.append(script);
  });
  return plotlyLoaded;
}

/**
 * Returns the value of a CSS color variable in the current theme.
 * @param {ThemeColor} name
 */
export const getThemeColor = (name) =>
  getComputedStyle(getElement("review-screen")).getPropertyValue(`--${name}`).trim();

/**
 * Returns one property of each row.
 * @template Row
 * @template {keyof Row} Key
 * @param {Row[]} rows
 * @param {Key} key
 */
export const getColumn = (rows, key) => rows.map((row) => row[key]);

/**
 * Creates the container for one plot.
 * @param {string} label
 * @param {{isTall?: boolean}} [options]
 */
export const createPlotContainer = (label, { isTall = false } = {}) =>
  createElement("div", { class: isTall ? "plot tall" : "plot", role: "img", "aria-label": label });

/**
 * Renders or updates a plot.
 * @param {HTMLElement} container
 * @param {object[]} traces
 * @param {{xaxis: object, yaxis: object} & Record<string, unknown>} layout
 * @param {object} [config]
 * @returns {Promise<Plotly.PlotElement | null>} Null if `container` is not visible.
 */
export async function renderPlot(container, traces, layout, config = {}) {
  await loadPlotly();
  if (!container.offsetParent) return null;
  const axisDefaults = { gridcolor: getThemeColor("surface-muted"), zeroline: false, automargin: true };
  const themedLayout = {
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    font: { color: getThemeColor("text-color"), family: "system-ui, sans-serif", size: 11 },
    margin: { l: 10, r: 12, t: 6, b: 10 },
    showlegend: false,
    ...layout,
    xaxis: { ...axisDefaults, ...layout.xaxis },
    yaxis: { ...axisDefaults, ...layout.yaxis },
  };
  return Plotly.react(container, traces, themedLayout, {
    displayModeBar: false,
    displaylogo: false,
    responsive: true,
    ...config,
  });
}

/**
 * Replaces the children of `parent`. It purges their plots first, which removes the plots' window listeners.
 * @param {HTMLElement} parent
 * @param {...Child} children
 */
export function purgeAndReplaceChildren(parent, ...children) {
  for (const plot of parent.querySelectorAll(".js-plotly-plot")) Plotly.purge(plot);
  parent.replaceChildren(...children);
}
