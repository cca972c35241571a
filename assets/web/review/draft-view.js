// Renders the current draft: the verdict, the entities and their roles, and the metadata fields.

/** @import { Attributes, Child } from "../lib/dom.js" */
/** @import { CommandName } from "./commands.js" */
/** @import { DecisionDraft, DraftEntity } from "./draft.js" */

import { createElement, getElement, getInput, getSelect } from "../lib/dom.js";
import { RejectedError } from "../lib/errors.js";
import { formatConfidence, formatPercent, joinParts } from "../lib/format.js";
import { HARMFUL } from "../lib/labels.js";
import { OPTIONS } from "../lib/options.js";
import { getPolicy } from "../lib/session.js";
import { isSameName } from "./draft.js";
import { getDraft } from "./state.js";

/** @param {DecisionDraft} draft */
function updateSeenEntityCount(draft) {
  const list = getElement("entities");
  const { bottom } = list.getBoundingClientRect();
  const seenRows = [...list.children].filter((row) => row.getBoundingClientRect().bottom <= bottom + 2);
  if (bottom) draft.seenEntityCount = Math.max(draft.seenEntityCount, seenRows.length);
}

/**
 * Checks that the draft is valid, and that every entity row has been in view.
 * @param {DecisionDraft} draft
 * @throws {RejectedError} If rows are unseen, it selects one, so that the next render scrolls to it.
 */
export function requireSubmittable(draft) {
  draft.validate();
  updateSeenEntityCount(draft);
  if (draft.seenEntityCount >= draft.entities.length) return;
  draft.selectEntity(Math.min(draft.seenEntityCount + 3, draft.entities.length - 1));
  throw new RejectedError("There are more entities. Enter goes on.");
}

/**
 * @param {DecisionDraft} draft
 * @param {DraftEntity} entity
 */
function getEntityStatus({ card }, { name, role, predictedRole }) {
  if (!role) return "no role";
  if (role !== predictedRole && !card.is_blind) return "changed";
  return card.public_figure && isSameName(name, card.public_figure) ? "pictured" : "";
}

/**
 * @param {DecisionDraft} draft
 * @param {DraftEntity} entity
 * @param {number} index
 */
function createEntityRow(draft, entity, index) {
  /** @type {(command: CommandName, attributes: Attributes, ...children: Child[]) => HTMLElement} */
  const createButton = (command, attributes, ...children) =>
    createElement("button", { "data-command": command, "data-entity": index, ...attributes }, ...children);
  const roleButtons = OPTIONS.roles.map((role) => {
    const probability = entity.probabilities ? formatPercent(entity.probabilities[role]) : "";
    const attributes = {
      class: "role",
      "data-role": role,
      "aria-label": `${entity.name}: ${role} ${probability}`,
      "aria-pressed": entity.role === role,
      style: `--probability:${probability || "0%"}`,
    };
    return createButton("assignRole", attributes, `${role} `, createElement("small", {}, probability));
  });
  return createElement(
    "li",
    { "aria-current": index === draft.selectedIndex },
    createButton(
      "selectEntity",
      { class: "entity", title: entity.name },
      createElement("kbd", {}, String(index + 1)),
      " ",
      entity.name,
    ),
    createElement("span", { class: "muted" }, getEntityStatus(draft, entity)),
    ...roleButtons,
    createButton("renameEntity", { "aria-label": `Rename ${entity.name}`, title: "Rename (R)" }, "✎"),
    createButton("removeEntity", { "aria-label": `Remove ${entity.name}`, title: "Remove (X)" }, "✕"),
  );
}

/** @param {DecisionDraft} draft */
function renderEntities(draft) {
  const list = getElement("entities");
  const focusedButton = list.querySelector(":focus");
  list.replaceChildren(...draft.entities.map((entity, index) => createEntityRow(draft, entity, index)));
  list.children[draft.selectedIndex]?.scrollIntoView({ block: "nearest" });
  updateSeenEntityCount(draft);
  if (!(focusedButton instanceof HTMLElement)) return;
  const { entity, command, role } = focusedButton.dataset;
  [...list.querySelectorAll("button")]
    .find(({ dataset }) => dataset.entity === entity && dataset.command === command && dataset.role === role)
    ?.focus();
}

/** @param {DecisionDraft} draft */
function buildWarning(draft) {
  const { card } = draft;
  const { claimant, error, decision_kind: kind, own_decision: ownDecision, review_state: reviewState } = card;
  const { is_adjudicated: isAdjudicated, is_blind: isBlind, is_provisional: isProvisional } = card;
  const isAnalysed = card.analysis_id !== null;
  const analysisStatus = error ? `The analysis failed: ${error}.` : "Not analysed yet.";
  return [
    claimant && `${claimant} has this meme open, so you cannot decide it now.`,
    kind === "adjudicate"
      ? "Your answer is the final one."
      : isAdjudicated && "A lead has ruled, and the ruling stands.",
    kind === "decide" && !isAdjudicated && ownDecision && "You are amending your decision.",
    kind === "decide" &&
      !isAdjudicated &&
      !ownDecision &&
      reviewState === "decided" &&
      "Already decided: if you differ, a lead rules.",
    ["decided", "second"].includes(reviewState) && "S goes on without a change.",
    isBlind && isAnalysed && "Blind mode: the model's answer follows yours. F gives a verdict.",
    !isAnalysed && `${analysisStatus} F gives a verdict without the model.`,
    isProvisional &&
      (isBlind
        ? "No caption or names yet."
        : "Provisional: from picture and text alone, with no roles or reasons."),
    isProvisional &&
      (error ? analysisStatus : draft.isFullAnalysisReady && "The full analysis is ready: C shows it."),
    card.is_unfamiliar &&
      "This meme is not in English, or is unlike those that the model learnt from: the model is guessing.",
    draft.isAwaitingAnalysis &&
      (draft.isEdited
        ? "The new analysis will not replace your edits."
        : "Saved. The meme is being analysed again…"),
  ]
    .filter(Boolean)
    .join(" ");
}

/**
 * Clears a code that the current policy does not list.
 * @param {DecisionDraft} draft
 * @param {"action" | "reason"} field
 * @param {(string | null)[]} codes
 */
function renderCode(draft, field, codes) {
  if (!codes.includes(draft[field])) draft[field] = null;
  getSelect(field).value = draft[field] ?? "";
}

/** @param {DecisionDraft} draft */
function renderVerdict(draft) {
  const { harm: prediction, is_provisional: isProvisional } = draft.card;
  const agreesWithModel = draft.harm === prediction?.label;
  const confidence = prediction ? ` ${formatConfidence(prediction)}` : "";
  getElement("verdict").dataset.verdict = draft.harm ?? "";
  getElement("verdict").textContent = draft.harm
    ? draft.harm.toUpperCase() + (agreesWithModel ? confidence : "")
    : "NO VERDICT";
  getElement("model-verdict").textContent = prediction
    ? joinParts(!agreesWithModel && `model: ${prediction.label}${confidence}`, isProvisional && "provisional")
    : "";
  for (const [field, key] of /** @type {const} */ ([
    ["intensity", "I"],
    ["target", "G"],
  ])) {
    getElement(field).hidden = draft.harm !== HARMFUL;
    getElement(field).replaceChildren(createElement("kbd", {}, key), " ", draft[field] ?? `${field} not set`);
  }
}

/** @param {DecisionDraft} draft */
function getSubmitLabel({ card, matchesPrediction }) {
  if (card.decision_kind === "adjudicate") return "Adjudicate";
  if (card.own_decision || !card.harm) return "Save";
  return matchesPrediction ? "Accept" : "Save correction";
}

/** Renders the current draft, if there is one. */
export function renderDraft() {
  const draft = getDraft();
  if (!draft) return;
  renderVerdict(draft);
  getElement("show-full-analysis").hidden = !draft.isFullAnalysisReady;
  getElement("flag").textContent = draft.card.flag && `flagged: ${draft.card.flag}`;
  const warning = buildWarning(draft);
  getElement("warning").textContent = warning;
  getElement("warning").hidden = !warning;
  renderCode(draft, "action", getPolicy().actions);
  renderCode(draft, "reason", getPolicy().reasons);
  if (getInput("note").value !== (draft.note ?? "")) getInput("note").value = draft.note ?? "";
  renderEntities(draft);
  getElement("accept-label").textContent = getSubmitLabel(draft);
}

/** Binds the action, reason and note fields to the current draft. */
export function initDraftView() {
  getInput("entity-name").maxLength = OPTIONS.maxNameLength;
  getInput("note").maxLength = OPTIONS.maxNoteLength;
  const fields = /** @type {const} */ ([
    ["action", getSelect("action")],
    ["reason", getSelect("reason")],
    ["note", getInput("note")],
  ]);
  for (const [name, field] of fields) {
    field.addEventListener("input", () => {
      const draft = getDraft();
      if (draft) draft[name] = field.value || null;
    });
  }
}
