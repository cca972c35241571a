// The text field that adds or renames an entity.

/** @import { DecisionDraft, DraftEntity } from "./draft.js" */

import * as api from "../lib/api.js";
import { getInput } from "../lib/dom.js";
import { normalizeWhitespace } from "../lib/format.js";
import { renderDraft } from "./draft-view.js";
import { getDraft } from "./state.js";
import { showStatusMessage } from "./status-bar.js";

/** @type {DraftEntity | null} */
let renamedEntity = null;

/**
 * Shows and focuses the field.
 * @param {DraftEntity | null} entity The entity to rename, or null to add one.
 */
export function openNameField(entity) {
  renamedEntity = entity;
  const field = getInput("entity-name");
  field.hidden = false;
  field.value = entity?.name ?? "";
  field.focus();
  field.select();
}

/** Hides the field without applying its value. */
export function closeNameField() {
  getInput("entity-name").hidden = true;
  getInput("entity-name").blur();
}

/**
 * Applies the field's value to `draft`, and requests a role prediction for a new entity.
 * @param {DecisionDraft} draft
 */
export async function submitEntityName(draft) {
  const name = normalizeWhitespace(getInput("entity-name").value);
  const otherNames = draft.entities.map((entity) => entity.name);
  if (name && renamedEntity) draft.renameEntity(renamedEntity, name);
  const addedEntity = name && !renamedEntity ? draft.addEntity(name) : null;
  closeNameField();
  renderDraft();
  if (!addedEntity) return;
  const predictionId = draft.card.prediction_id;
  const prediction = predictionId && (await api.predictRole(predictionId, name, otherNames)).entity;
  if (draft !== getDraft()) return;
  if (prediction) {
    addedEntity.probabilities = prediction.probabilities;
    addedEntity.predictedRole = prediction.role;
    addedEntity.role ??= prediction.role; // The reviewer may have assigned a role during the request.
  } else if (!addedEntity.role) {
    showStatusMessage("The model has no role for it yet. Choose one with H, V, T or O.");
  }
  renderDraft();
}
