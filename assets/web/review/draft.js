// The decision that Enter would submit. It starts as the model's prediction, and the reviewer edits it.

/** @import { Card, Decision, DecisionMetadata, Labels } from "../lib/api.js" */

import { RejectedError } from "../lib/errors.js";
import { HARMFUL, NOT_HARMFUL } from "../lib/labels.js";

/**
 * @typedef {object} DraftEntity
 * @property {string} name
 * @property {string | null} role
 * @property {string | null} [predictedRole] Null in blind mode; absent for an added entity without a prediction.
 * @property {Record<string, number>} [probabilities]
 */

/**
 * Returns whether two entity names are equal after Unicode normalization and lowercasing.
 * @param {string} first
 * @param {string} second
 */
export const isSameName = (first, second) =>
  first.normalize("NFC").toLowerCase() === second.normalize("NFC").toLowerCase();

/** The editable labels and metadata for one card. */
export class DecisionDraft {
  /** @type {string | null} */
  harm = null;
  /** @type {string | null} */
  intensity = null;
  /** @type {string | null} */
  target = null;
  /** @type {string | null} */
  action = null;
  /** @type {string | null} */
  reason = null;
  /** @type {string | null} */
  note = null;
  /** @type {DraftEntity[]} */
  entities;
  selectedIndex = 0;
  /** The number of entity rows that have been scrolled into view. */
  seenEntityCount = 0;
  /** Whether a full analysis can replace the card's provisional one. */
  isFullAnalysisReady = false;
  /** Whether the reviewer has requested a new analysis. */
  isAwaitingAnalysis = false;
  #predictedLabelsJson;
  #initialJson;

  /** @param {Card} card */
  constructor(card) {
    this.card = card;
    this.#setVerdict(card.harm?.label ?? null);
    this.entities = card.entities.map((entity) => ({ ...entity, predictedRole: entity.role }));
    this.#predictedLabelsJson = JSON.stringify(this.getLabels());
    if (card.own_decision) this.#applyDecision(card.own_decision);
    this.selectedIndex = 0;
    this.#initialJson = this.#serialize();
  }

  /** Whether the reviewer has changed anything. */
  get isEdited() {
    return this.#serialize() !== this.#initialJson;
  }

  /** Whether the labels equal the model's. */
  get matchesPrediction() {
    return JSON.stringify(this.getLabels()) === this.#predictedLabelsJson;
  }

  /**
   * Returns the labels, without the entities that have no role.
   * @returns {Labels}
   */
  getLabels() {
    const roles = Object.fromEntries(this.entities.flatMap(({ name, role }) => (role ? [[name, role]] : [])));
    return { harm: this.harm, intensity: this.intensity, target: this.target, roles };
  }

  /**
   * Returns the action, reason and note.
   * @returns {DecisionMetadata}
   */
  getMetadata() {
    return { action: this.action, reason: this.reason, note: this.note };
  }

  /**
   * Checks that the draft can be submitted. In blind mode, a predicted entity may have no role.
   * @throws {RejectedError}
   */
  validate() {
    if (!this.harm) throw new RejectedError("Choose a verdict first.");
    if (this.entities.some((entity) => !entity.role && entity.predictedRole === undefined)) {
      throw new RejectedError("Give each entity a role first.");
    }
  }

  /** Switches between harmful and not harmful. An empty verdict becomes harmful. */
  flipVerdict() {
    this.#setVerdict(this.harm === HARMFUL ? NOT_HARMFUL : HARMFUL);
  }

  /**
   * Sets `field` to the next of `values`, or to null after the last.
   * @param {"action" | "reason" | "intensity" | "target"} field
   * @param {(string | null)[]} values
   */
  cycleField(field, values) {
    if (!values.length) throw new RejectedError(`The team has set no ${field} codes.`);
    this[field] = values[values.indexOf(this[field]) + 1] ?? null;
  }

  /**
   * Like `cycleField`, for a field that only a harmful meme has.
   * @param {"intensity" | "target"} field
   * @param {string[]} values
   */
  cycleHarmField(field, values) {
    if (this.harm !== HARMFUL)
      throw new RejectedError(`Only a harmful meme has ${field === "target" ? "a" : "an"} ${field}.`);
    this.cycleField(field, values);
  }

  /**
   * Selects an entity, and returns whether `index` is in range.
   * @param {number} index
   */
  selectEntity(index) {
    if (!this.entities[index]) return false;
    this.selectedIndex = index;
    return true;
  }

  /**
   * Returns the selected entity.
   * @throws {RejectedError} If there are no entities.
   */
  getSelectedEntity() {
    const entity = this.entities[this.selectedIndex];
    if (!entity) throw new RejectedError("There is no entity. A adds one.");
    return entity;
  }

  /** Removes the selected entity, if there is one. */
  removeSelectedEntity() {
    this.entities.splice(this.selectedIndex, 1);
    this.selectedIndex = Math.max(0, Math.min(this.selectedIndex, this.entities.length - 1));
  }

  /**
   * Appends, selects and returns an entity without a role.
   * @param {string} name
   */
  addEntity(name) {
    this.#requireUniqueName(name);
    this.selectedIndex = this.entities.push({ name, role: null }) - 1;
    return this.getSelectedEntity();
  }

  /**
   * Renames an entity.
   * @param {DraftEntity} entity
   * @param {string} name
   */
  renameEntity(entity, name) {
    this.#requireUniqueName(name, entity);
    entity.name = name;
  }

  /**
   * @param {string} name
   * @param {DraftEntity} [ignoredEntity]
   */
  #requireUniqueName(name, ignoredEntity) {
    if (this.entities.some((entity) => entity !== ignoredEntity && isSameName(entity.name, name))) {
      throw new RejectedError("That entity is already listed.");
    }
  }

  /** @param {string | null} harm */
  #setVerdict(harm) {
    const prediction = this.card.harm?.label === harm ? this.card.harm : null;
    this.harm = harm;
    this.intensity = prediction?.intensity ?? null;
    this.target = prediction?.target ?? null;
  }

  /**
   * An amendment starts from the reviewer's own earlier decision.
   * @param {Decision} decision
   */
  #applyDecision({ harm, intensity, target, action, reason, note, roles }) {
    Object.assign(this, { harm, intensity, target, action, reason, note });
    for (const [name, role] of roles) {
      const entity =
        this.entities.find((candidate) => isSameName(candidate.name, name)) ?? this.addEntity(name);
      entity.role = role;
    }
    this.entities = this.entities.filter((entity) => entity.role !== "removed");
  }

  #serialize() {
    return JSON.stringify([this.getLabels(), this.getMetadata()]);
  }
}
