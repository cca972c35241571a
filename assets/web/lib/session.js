// The current user, their preferences and the team's policy. The server stores all three.

/** @import { Preferences, Session } from "./api.js" */

/** @type {Session | null} */
let session = null;

/**
 * Replaces the session.
 * @param {Session} newSession
 */
export function setSession(newSession) {
  session = newSession;
}

/** Returns whether the session has been fetched. */
export const hasSession = () => session !== null;

/**
 * Returns the session.
 * @throws {Error} If it has not been fetched.
 */
export function getSession() {
  if (!session) throw new Error("The session has not been loaded.");
  return session;
}

/** Returns the team's policy. */
export const getPolicy = () => getSession().policy;

/**
 * Returns the user's preferences. Until they are fetched, images stay blurred.
 * @returns {Preferences}
 */
export const getPreferences = () => session?.preferences ?? { reveal: "hover" };

/** Returns whether the user has only the moderator role. */
export const isModerator = () => session?.principal.role === "moderator";

/** Returns whether the policy or the user's preference hides the model's output. */
export const isBlindMode = () => Boolean(session?.policy.blind || session?.preferences.blind);
