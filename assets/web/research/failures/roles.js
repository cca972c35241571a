// The roles' confusion matrix, and the entities for which the model usually predicts the same role.

/** @import { RoleDistribution, RoleReport } from "../../lib/api.js" */
/** @import { ViewContent, ViewLoader } from "./panel.js" */

import * as api from "../../lib/api.js";
import { createElement } from "../../lib/dom.js";
import { formatNumber, formatPercent } from "../../lib/format.js";
import { OPTIONS } from "../../lib/options.js";
import { createButton, createPlaceholder, createSection, createTable } from "../components.js";
import { createConfusionMatrix } from "./confusion-matrix.js";
import { createDrillDown } from "./sample.js";

/** @param {RoleDistribution} distribution */
function createDistributionRow(distribution) {
  const { entity: entityName, memes: memeCount, usual: dominantRole, labelled: labelledCount } = distribution;
  const countCells = OPTIONS.roles.map((role) => {
    const count = distribution[role];
    if (!count) return "";
    const drillDown = createDrillDown(`“${entityName}” as ${role}`, (sample) =>
      api.fetchIdsByRole(sample, { entityName, role }),
    );
    return createButton(formatNumber(count), drillDown, {
      class: "count",
      style: `--fraction:${count / memeCount}`,
      "aria-label": `${entityName} as ${role}: ${count}`,
    });
  });
  return [
    entityName,
    ...countCells,
    dominantRole ? createElement("b", {}, `${dominantRole} ${formatPercent(distribution.share)}`) : "–",
    dominantRole && labelledCount
      ? `${formatPercent(distribution.labelled_share)} of ${formatNumber(labelledCount)}`
      : "–",
  ];
}

/**
 * @param {RoleReport} report
 * @returns {ViewContent}
 */
function buildContent({ confusion, role_distribution: distributions }) {
  const matrixChildren = confusion.data.flat().some(Boolean)
    ? [
        createConfusionMatrix(confusion, (sample, label, role) =>
          api.fetchIdsByRole(sample, { label, role }),
        ),
        createElement(
          "p",
          { class: "muted" },
          "It counts entities. People removed some, and named some that the model had not listed.",
        ),
      ]
    : [
        createPlaceholder(
          "No entity has a final role here yet. Review some memes, or import HVVMemes' labels.",
        ),
      ];
  const distributionTable = distributions.length
    ? createTable(
        ["Entity", ...OPTIONS.roles, "Model's usual part", "People gave that part"],
        distributions.map(createDistributionRow),
      )
    : createPlaceholder(
        "No entity is in three analysed memes of this kind yet. Add more memes, or choose another kind above.",
      );
  const sections = [
    createSection("Confusion matrix", "A cell opens its memes", ...matrixChildren),
    createSection(
      "Whom the model casts the same way",
      "In labelled and unlabelled memes alike",
      distributionTable,
    ),
  ];
  return { children: [createElement("div", { class: "columns roles" }, ...sections)] };
}

/**
 * Loads the Roles view.
 * @type {ViewLoader}
 */
export const loadRolesView = async ({ sample }) => {
  const report = await api.fetchRoleReport(sample);
  return { report, requiresLabels: false, buildContent: () => buildContent(report) };
};
