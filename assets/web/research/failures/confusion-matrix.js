// A confusion matrix whose cells list their memes.

/** @import { ConfusionMatrix, MemeIdList, Sample } from "../../lib/api.js" */

import { createElement } from "../../lib/dom.js";
import { formatNumber } from "../../lib/format.js";
import { createButton } from "../components.js";
import { createDrillDown } from "./sample.js";

/**
 * Creates the table, with a row for each label and a column for each prediction.
 * @param {ConfusionMatrix} matrix
 * @param {(sample: Sample, label: string, prediction: string) => Promise<MemeIdList>} fetchCellIds
 */
export function createConfusionMatrix({ index: labels, columns: predictions, data: counts }, fetchCellIds) {
  const rows = labels.map((label, rowIndex) => {
    const rowTotal = counts[rowIndex].reduce((sum, count) => sum + count);
    const cells = predictions.map((prediction, columnIndex) => {
      const count = counts[rowIndex][columnIndex];
      const title = `Labelled ${label}, model: ${prediction}`;
      const drillDown = createDrillDown(title, (sample) => fetchCellIds(sample, label, prediction));
      const button = createButton(formatNumber(count), drillDown, {
        class: label === prediction ? "correct" : "incorrect",
        style: `--fraction:${rowTotal && count / rowTotal}`,
        "aria-label": `${title}: ${count}`,
        title,
      });
      button.disabled = !count;
      return createElement("td", {}, button);
    });
    return createElement("tr", {}, createElement("th", { scope: "row" }, label), ...cells);
  });
  const headerRow = createElement(
    "tr",
    {},
    createElement("th", { class: "muted" }, "label ↓ model →"),
    ...predictions.map((prediction) => createElement("th", { scope: "col" }, prediction)),
  );
  return createElement("table", { class: "matrix" }, headerRow, ...rows);
}
