// Data quality checks: likely label errors, and duplicates that leak across splits.

/** @import { LabelCheckReport, MemeIdList } from "../../lib/api.js" */
/** @import { ViewContent, ViewLoader } from "./panel.js" */

import * as api from "../../lib/api.js";
import { formatCount, formatNumber, formatPercent } from "../../lib/format.js";
import { createLinkButton, createPlaceholder, createSection } from "../components.js";
import { loadGallery } from "../gallery.js";
import { showSubset } from "./sample.js";

/** @param {{title: string, hint: string, notesById: Map<number, string>, allIds: MemeIdList, emptyMessage: string}} check */
async function buildCheckSection({ title, hint, notesById, allIds, emptyMessage }) {
  if (!notesById.size) return createSection(title, hint, createPlaceholder(emptyMessage));
  const seeAllButton = createLinkButton(`See all ${formatNumber(allIds.count)}`, () =>
    showSubset(title, allIds),
  );
  return createSection(
    title,
    [`${hint}. `, seeAllButton],
    await loadGallery([...notesById.keys()], notesById),
  );
}

/**
 * @param {LabelCheckReport} report
 * @returns {Promise<ViewContent>}
 */
async function buildContent(report) {
  const { label_errors: labelErrors, leaks, leaking_group_count: leakingGroupCount, splits } = report;
  const labelErrorSection = buildCheckSection({
    title: "Likely label errors",
    hint: "The model disagrees, and so does a copy or most of the ten nearest memes",
    notesById: new Map(
      labelErrors.map((row) => [
        row.id,
        row.copy_differs
          ? "A copy has the other label"
          : `${formatPercent(row.similar_differ)} of similar memes differ`,
      ]),
    ),
    allIds: report.label_error_ids,
    emptyMessage: "No label stands out here. Look again once there are more.",
  });
  const leakSection = buildCheckSection({
    title: "Copies that cross splits",
    hint: `They flatter any figure on that split${leakingGroupCount ? `, in ${formatCount(leakingGroupCount, "group")}` : ""}`,
    notesById: new Map(leaks.map((row) => [row.id, `${row.split} · group ${row.copy_group}`])),
    allIds: report.leak_ids,
    emptyMessage:
      splits.includes("train") && splits.length > 1
        ? "No copy of a train meme is in another split."
        : "This needs a train split and another. Import train.jsonl and test.jsonl one at a time, or give a manifest a split column.",
  });
  return { children: await Promise.all([labelErrorSection, leakSection]) };
}

/**
 * Loads the Label checks view.
 * @type {ViewLoader}
 */
export const loadLabelChecksView = async ({ sample }) => {
  const report = await api.fetchLabelCheckReport(sample);
  return { report, requiresLabels: false, buildContent: () => buildContent(report) };
};
