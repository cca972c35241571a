// The Failures tab: loads the selected view for the selected sample.

/** @import { Report, Sample, SampleSummary } from "../../lib/api.js" */

import { getElement, getSelect, openTab } from "../../lib/dom.js";
import { getErrorMessage } from "../../lib/errors.js";
import { formatNumber } from "../../lib/format.js";
import { isBlindMode } from "../../lib/session.js";
import {
  bindSegmentedControl,
  createButton,
  createNotices,
  createPlaceholder,
  getSelectedSegment,
  setSourceOptions,
} from "../components.js";
import { loadSearchOptions } from "../memes.js";
import { isPanelActive } from "../panels.js";
import { purgeAndReplaceChildren } from "../plots.js";
import { loadLabelChecksView } from "./label-checks.js";
import { loadMapView } from "./map.js";
import { loadRolesView } from "./roles.js";
import { getSample } from "./sample.js";
import { loadSlicesView } from "./slices.js";
import { loadVerdictsView } from "./verdicts.js";

/**
 * @typedef {object} ViewContext
 * @property {Sample} sample
 * @property {() => boolean} isCurrent False once another request or tab has replaced the view.
 * @property {() => Promise<void>} reloadView
 */
/** @typedef {{children: HTMLElement[], onMount?: () => unknown}} ViewContent */
/**
 * @typedef {object} LoadedView
 * @property {Report} report
 * @property {boolean} requiresLabels Whether the view is empty for a sample without labelled memes.
 * @property {() => ViewContent | Promise<ViewContent>} buildContent
 */
/** @typedef {(context: ViewContext) => Promise<LoadedView>} ViewLoader */

/** @type {Record<string, ViewLoader>} The keys are the values of the buttons in #failures-view. */
const VIEW_LOADERS = {
  verdicts: loadVerdictsView,
  roles: loadRolesView,
  slices: loadSlicesView,
  map: loadMapView,
  checks: loadLabelChecksView,
};

let latestRequestId = 0;

/**
 * @param {SampleSummary} summary
 * @param {string} exposure
 */
function createEmptySamplePlaceholder(summary, exposure) {
  const { meme_count: memeCount, analysed_counts: analysedCounts, labelled_counts: labelledCounts } = summary;
  /** @param {string} tab */
  const createTabButton = (tab) => createButton(`Open ${tab}`, () => openTab(tab));
  const exposureSelect = getSelect("failures-exposure");
  const exposureButtons = [...exposureSelect.options]
    .filter(({ value }) => value !== exposure && labelledCounts[value])
    .map(({ value, text }) =>
      createButton(text, () => {
        exposureSelect.value = value;
        return reloadView();
      }),
    );
  if (exposureButtons.length) {
    return createPlaceholder(
      "No meme of this kind has both a label and a prediction. Memes that the model may have learnt from are kept apart:",
      ...exposureButtons,
    );
  }
  if (!memeCount && !isBlindMode())
    return createPlaceholder(
      "There are no memes here yet. Import labelled ones, or import any and review them.",
      createTabButton("Import/Export"),
    );
  if (memeCount && !Object.values(analysedCounts).some(Boolean))
    return createPlaceholder(
      "No meme has been analysed yet. The Review tab shows the progress.",
      createTabButton("Review"),
    );
  return createPlaceholder(
    "Failures are measured against final labels, and no analysed meme has one yet. Review some, or import labels.",
    createTabButton("Review"),
  );
}

/** @returns {Promise<void>} */
async function reloadView() {
  const loadView = VIEW_LOADERS[getSelectedSegment(getElement("failures-view"))];
  const sample = getSample();
  const requestId = ++latestRequestId;
  const isCurrent = () => requestId === latestRequestId && isPanelActive("failures-panel");
  const body = getElement("failures-body");
  body.ariaBusy = "true";
  try {
    const { report, requiresLabels, buildContent } = await loadView({ sample, isCurrent, reloadView });
    const { summary } = report;
    const isEmpty = requiresLabels ? !summary.labelled_counts[sample.exposure] : !summary.meme_count;
    /** @type {ViewContent} */
    const content = isEmpty
      ? { children: [createEmptySamplePlaceholder(summary, sample.exposure)] }
      : await buildContent();
    if (!isCurrent()) return;
    for (const option of getSelect("failures-exposure").options) {
      option.text = `${option.dataset.label} (${formatNumber(summary.labelled_counts[option.value])} labelled)`;
    }
    purgeAndReplaceChildren(body, ...createNotices(isEmpty ? [] : summary.warnings), ...content.children);
    body.ariaBusy = "false";
    await content.onMount?.();
  } catch (error) {
    if (!isCurrent()) return;
    purgeAndReplaceChildren(body, createPlaceholder(getErrorMessage(error)));
    body.ariaBusy = "false";
  }
}

/** @type {import("../panels.js").PanelController} */
export const failuresPanel = {
  init() {
    bindSegmentedControl(getElement("failures-view"), reloadView);
    for (const id of ["failures-source", "failures-exposure", "failures-labels"])
      getSelect(id).addEventListener("change", reloadView);
  },
  async refresh() {
    setSourceOptions(getSelect("failures-source"), await loadSearchOptions());
    await reloadView();
  },
  isDemoSelected: () => getSample().demo,
};
