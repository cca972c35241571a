// The error types of the page.

/** An action that the server or the page rejected, as opposed to a failed connection. Users read its message. */
export class RejectedError extends Error {}

/**
 * Returns the message of a caught value.
 * @param {unknown} error
 */
export const getErrorMessage = (error) => (error instanceof Error ? error.message : String(error));
