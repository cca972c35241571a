// Formats values as text for users.

import { HARMFUL } from "./labels.js";

/**
 * Formats 0.914 as "91%".
 * @param {number} fraction
 */
export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

/**
 * Formats 0.914 as "91.4%", and null as a dash.
 * @param {number | null} fraction
 */
export const formatRate = (fraction) => (fraction === null ? "–" : `${(100 * fraction).toFixed(1)}%`);

/**
 * Formats the probability of the predicted label.
 * @param {{label: string, probability: number}} harm `probability` is that of the harmful label.
 */
export const formatConfidence = ({ label, probability }) =>
  formatPercent(label === HARMFUL ? probability : 1 - probability);

/**
 * Formats 1200 as "1,200".
 * @param {number} value
 */
export const formatNumber = (value) => value.toLocaleString("en");

/**
 * Formats a count with a regular noun, such as "2 memes".
 * @param {number} count
 * @param {string} [noun]
 */
export const formatCount = (count, noun = "meme") =>
  `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;

/**
 * Formats a number of duplicates, such as "2 copies".
 * @param {number} count
 */
export const formatDuplicateCount = (count) => (count === 1 ? "1 copy" : `${count} copies`);

/**
 * Formats an ISO 8601 timestamp in the browser's locale and time zone.
 * @param {string} timestamp
 */
export const formatLocalTime = (timestamp) =>
  new Date(timestamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

/**
 * Joins the truthy parts with a middle dot.
 * @param {...(string | number | boolean | null | undefined)} parts
 */
export const joinParts = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * Formats a decision's verdict, action and reason.
 * @param {{harm: string | null, action: string | null, reason: string | null}} decision
 */
export const formatDecision = ({ harm, action, reason }) => joinParts(harm?.toUpperCase(), action, reason);

/**
 * Joins weighted words into plain text.
 * @param {import("./api.js").WeightedWord[]} words
 */
export const joinWords = (words) => words.map(([word]) => word).join(" ");

/**
 * Trims `text`, and replaces each run of whitespace with one space.
 * @param {string} text
 */
export const normalizeWhitespace = (text) => text.trim().replace(/\s+/g, " ");
