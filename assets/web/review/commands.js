// The commands that keyboard shortcuts and `data-command` buttons run.

/** @import { DecisionDraft } from "./draft.js" */

import * as api from "../lib/api.js";
import { getDialog, getElement } from "../lib/dom.js";
import { getErrorMessage, RejectedError } from "../lib/errors.js";
import { toggleHeatMap } from "../lib/evidence.js";
import { OPTIONS } from "../lib/options.js";
import { getPolicy, hasSession } from "../lib/session.js";
import { explainSelectedEntity, explainTarget, saveExplanation } from "./attribution.js";
import { closeDuplicatesDialog, openDuplicatesDialog } from "./dialogs/duplicates.js";
import { openFiltersDialog } from "./dialogs/filters.js";
import { openMyDecisionsDialog } from "./dialogs/my-decisions.js";
import { openWhatIfDialog, saveCorrection } from "./dialogs/what-if.js";
import { renderDraft } from "./draft-view.js";
import { openNameField, submitEntityName } from "./entity-name-field.js";
import { scrollImage, toggleZoom } from "./image-viewer.js";
import { isImageRevealed, setImageRevealed } from "./image-visibility.js";
import { loadMeme, loadNextMeme, submitDecision, undoDecision } from "./loop.js";
import { selectSidebarTab, toggleSidebarTab } from "./sidebar.js";
import { extendInputDelay, getDraft, isBusy, isInputBlocked } from "./state.js";
import { showWarningMessage } from "./status-bar.js";

/**
 * @typedef {{entityIndex?: number, role?: string, memeId?: number | string}} CommandArguments
 * @typedef {(commandArguments: CommandArguments) => unknown} Command
 * @typedef {(draft: DecisionDraft, commandArguments: CommandArguments) => unknown} DraftCommand
 * @typedef {keyof typeof COMMANDS} CommandName
 */

/** @type {(() => unknown) | null} */
let skipOverride = null;

/**
 * Replaces the skip command, or restores it if `handler` is null.
 * @param {(() => unknown) | null} handler
 */
export function setSkipOverride(handler) {
  skipOverride = handler;
}

/**
 * Runs a command, renders the draft as soon as the command's synchronous part returns, and shows any error.
 * @param {() => unknown} execute
 */
async function executeAndRender(execute) {
  try {
    const result = execute();
    renderDraft();
    await result;
  } catch (error) {
    showWarningMessage(getErrorMessage(error));
  }
}

/**
 * Defines a command that needs no meme.
 * @param {Command} handler
 * @returns {Command}
 */
const defineGlobalCommand = (handler) => (commandArguments) =>
  executeAndRender(() => handler(commandArguments));

/**
 * Defines a command that needs a meme and changes no data, so it may run during the input delay.
 * @param {(draft: DecisionDraft) => unknown} handler
 * @returns {Command}
 */
const defineViewCommand = (handler) => () => {
  const draft = getDraft();
  return draft && executeAndRender(() => handler(draft));
};

/**
 * Defines a command that needs a meme and is ignored during the input delay. It selects `entityIndex` first.
 * @param {DraftCommand} handler
 * @returns {Command}
 */
const defineEditCommand = (handler) => (commandArguments) => {
  const draft = getDraft();
  if (!draft) return;
  if (isInputBlocked()) {
    // Ignore the rest of the burst too: an ignored F and an accepted Enter would submit the wrong verdict.
    extendInputDelay();
    return showWarningMessage("That key came as the meme appeared, and was ignored.");
  }
  const { entityIndex } = commandArguments;
  if (entityIndex !== undefined && !draft.selectEntity(entityIndex)) return;
  return executeAndRender(() => handler(draft, commandArguments));
};

/** @param {number | string} memeId */
function openMeme(memeId) {
  if (getDraft()?.isEdited)
    throw new RejectedError("Save or skip this meme first, or your changes would be lost.");
  return loadMeme(memeId);
}

/** @param {DecisionDraft} draft */
function skipMeme(draft) {
  if (skipOverride) return skipOverride();
  const isInQueue = ["open", "escalated"].includes(draft.card.review_state) && !draft.card.claimant;
  return isInQueue ? submitDecision(draft, "skip") : loadNextMeme();
}

/**
 * @param {DecisionDraft} draft
 * @param {number} offset
 */
function moveSelection(draft, offset) {
  draft.selectEntity(draft.selectedIndex + offset);
  explainSelectedEntity(draft);
}

const COMMANDS = {
  submitDecision: defineEditCommand((draft) => submitDecision(draft, draft.card.decision_kind)),
  submitWithDuplicates: defineEditCommand((draft) =>
    submitDecision(draft, draft.card.decision_kind, closeDuplicatesDialog()),
  ),
  skipMeme: defineEditCommand(skipMeme),
  escalateMeme: defineEditCommand((draft) => submitDecision(draft, "escalate")),
  quarantineMeme: defineEditCommand((draft) => {
    setImageRevealed(false);
    return submitDecision(draft, "quarantine");
  }),
  openDuplicates: defineEditCommand(openDuplicatesDialog),
  flipVerdict: defineEditCommand((draft) => draft.flipVerdict()),
  cycleIntensity: defineEditCommand((draft) => draft.cycleHarmField("intensity", OPTIONS.intensities)),
  cycleTarget: defineEditCommand((draft) => draft.cycleHarmField("target", OPTIONS.targets)),
  cycleAction: defineEditCommand((draft) => draft.cycleField("action", getPolicy().actions)),
  cycleReason: defineEditCommand((draft) => draft.cycleField("reason", getPolicy().reasons)),
  focusNote: defineEditCommand(() => getElement("note").focus()),
  assignRole: defineEditCommand((draft, { role = null }) => {
    draft.getSelectedEntity().role = role;
  }),
  selectEntity: defineEditCommand(explainSelectedEntity),
  selectPreviousEntity: defineEditCommand((draft) => moveSelection(draft, -1)),
  selectNextEntity: defineEditCommand((draft) => moveSelection(draft, 1)),
  addEntity: defineEditCommand(() => openNameField(null)),
  renameEntity: defineEditCommand((draft) => openNameField(draft.getSelectedEntity())),
  removeEntity: defineEditCommand((draft) => draft.removeSelectedEntity()),
  submitEntityName: defineEditCommand(submitEntityName),
  showFullAnalysis: defineEditCommand((draft) => {
    if (!draft.isFullAnalysisReady) throw new RejectedError("There is no fuller analysis to show.");
    return openMeme(draft.card.id);
  }),
  analyseAgain: defineEditCommand((draft) => saveCorrection(draft, {})),

  explainVerdict: defineViewCommand(() => explainTarget(null)),
  openWhatIf: defineViewCommand(openWhatIfDialog),
  saveExplanation: defineViewCommand((draft) => saveExplanation(draft.card)),
  toggleImage: defineViewCommand(() => setImageRevealed(!isImageRevealed())),
  toggleHeatMap: defineViewCommand(toggleHeatMap),
  toggleZoom: defineViewCommand(toggleZoom),
  scrollDown: defineViewCommand(() => scrollImage(1)),
  scrollUp: defineViewCommand(() => scrollImage(-1)),

  undoDecision: defineGlobalCommand(undoDecision),
  loadNextMeme: defineGlobalCommand(loadNextMeme),
  openMeme: defineGlobalCommand(({ memeId = "" }) => openMeme(memeId)),
  openHelp: defineGlobalCommand(() => getDialog("help").showModal()),
  openSettings: defineGlobalCommand(() => getDialog("settings").showModal()),
  openFilters: defineGlobalCommand(openFiltersDialog),
  openMyDecisions: defineGlobalCommand(openMyDecisionsDialog),
  showGuidelines: defineGlobalCommand(() => selectSidebarTab("guidelines")),
  showHistory: defineGlobalCommand(() => selectSidebarTab("history")),
  toggleSidebarTab: defineGlobalCommand(toggleSidebarTab),
  installConceptNet: defineGlobalCommand(api.installConceptNet),
  retryFailedAnalyses: defineGlobalCommand(api.retryFailedAnalyses),
};

/**
 * Returns whether `name`, such as the value of a `data-command` attribute, is a command.
 * @param {string} name
 * @returns {name is CommandName}
 */
export const isCommandName = (name) => Object.hasOwn(COMMANDS, name);

/**
 * Runs a command, unless a request is pending or the session has not loaded. Errors become status messages.
 * @param {CommandName} name
 * @param {CommandArguments} [commandArguments]
 * @returns {Promise<void>}
 */
export async function runCommand(name, commandArguments = {}) {
  if (!isBusy() && hasSession()) await COMMANDS[name](commandArguments);
}
