// The sample of memes that the Failures tab reports on, and links from a count to its memes.

/** @import { MemeIdList, Sample } from "../../lib/api.js" */

import { getSelect } from "../../lib/dom.js";
import { formatNumber } from "../../lib/format.js";
import { getSelectedSource } from "../components.js";
import { showInMemesTab } from "../navigation.js";

/**
 * Returns the sample that the tab's controls specify.
 * @returns {Sample}
 */
export const getSample = () => ({
  ...getSelectedSource(getSelect("failures-source")),
  exposure: getSelect("failures-exposure").value,
  labels: getSelect("failures-labels").value,
});

/**
 * Lists memes of the sample in the Memes tab.
 * @param {string} title
 * @param {MemeIdList} idList
 */
export function showSubset(title, { ids, count }) {
  const truncationNote = count > ids.length ? `, the first ${formatNumber(ids.length)}` : "";
  return showInMemesTab({ only: ids, title: title + truncationNote, demo: getSample().demo });
}

/**
 * Creates an action that fetches a subset of the sample, and lists it in the Memes tab.
 * @param {string} title
 * @param {(sample: Sample) => Promise<MemeIdList>} fetchIds
 */
export const createDrillDown = (title, fetchIds) => async () =>
  showSubset(title, await fetchIds(getSample()));
