// The constants that the server embeds in the page's head.

import { getElement } from "./dom.js";

/**
 * @type {Readonly<{
 *   defaultQueue: string, roles: import("./api.js").EntityRole[], intensities: string[], targets: string[],
 *   maxNameLength: number, maxNoteLength: number, attributionMethods: Record<string, string>,
 *   regions: string[][], exportFormats: Record<string, string>, pageSize: number,
 * }>}
 */
export const OPTIONS = JSON.parse(getElement("memedesk-options").textContent);
