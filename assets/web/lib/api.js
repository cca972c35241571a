// Every server request, with its request and response types. URLs are relative to the page, because a
// reverse proxy may serve it under a subpath.

import { RejectedError } from "./errors.js";

export const CONNECTION_ERROR_MESSAGE = "MemeDesk does not answer. See the terminal that runs it.";
export const PLOTLY_URL = "desk/plotly.js";
const DEFAULT_TIMEOUT_SECONDS = 20;
const LONG_TIMEOUT_SECONDS = 900;

/** @type {Set<(isLoginRequired: boolean) => void>} */
const loginListeners = new Set();

/**
 * Registers a listener that receives, after each request, whether the server requires a new login.
 * @param {(isLoginRequired: boolean) => void} listener
 */
export function addLoginListener(listener) {
  loginListeners.add(listener);
}

/**
 * @template T
 * @param {"GET" | "POST" | "PUT" | "DELETE"} method
 * @param {string} url
 * @param {object} [requestBody]
 * @param {number} [timeoutSeconds]
 * @returns {Promise<T>} Undefined for status 204.
 * @throws {RejectedError} If the server rejects the request. Any other failure throws a plain Error.
 */
async function sendRequest(method, url, requestBody, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS) {
  const response = await fetch(url, {
    method,
    headers: requestBody && { "Content-Type": "application/json" },
    body: requestBody && JSON.stringify(requestBody),
    signal: AbortSignal.timeout(1000 * timeoutSeconds),
  }).catch(() => null);
  const responseBody = await response?.json().catch(() => undefined);
  for (const listener of loginListeners) listener(Boolean(responseBody?.needs_login));
  if (response?.ok && (responseBody || response.status === 204)) return responseBody;
  throw responseBody?.detail ? new RejectedError(responseBody.detail) : new Error(CONNECTION_ERROR_MESSAGE);
}

/**
 * Appends `parameters` as a query string. It omits null and undefined, and repeats the key for an array.
 * @param {string} url
 * @param {object} parameters
 */
function appendQuery(url, parameters) {
  const pairs = Object.entries(parameters).flatMap(([key, value]) =>
    [value ?? []].flat().map((item) => [key, String(item)]),
  );
  return pairs.length ? `${url}?${new URLSearchParams(pairs)}` : url;
}

/** @type {<T>(url: string, parameters?: object, timeoutSeconds?: number) => Promise<T>} */
const getJson = (url, parameters = {}, timeoutSeconds = DEFAULT_TIMEOUT_SECONDS) =>
  sendRequest("GET", appendQuery(url, parameters), undefined, timeoutSeconds);

/** @type {<T>(url: string, requestBody?: object, timeoutSeconds?: number) => Promise<T>} */
const postJson = (url, requestBody, timeoutSeconds) => sendRequest("POST", url, requestBody, timeoutSeconds);

// Images

/**
 * Downloads an image.
 * @param {string} url From a response, such as a card's `image_url`.
 * @returns {Promise<Blob>}
 */
export async function fetchImage(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(response.statusText);
  return response.blob();
}

/**
 * Returns the URL of a search result's thumbnail.
 * @param {MemeSummary} meme
 */
export const getThumbnailUrl = (meme) => `desk/thumbnails/${meme.picture}`;

// Session and status

/**
 * @typedef {{name: string, role: "moderator" | "researcher" | "lead"}} User
 * @typedef {{
 *   version: number | null, guidelines: string, reasons: string[], actions: string[],
 *   lease_minutes: number, blind: boolean,
 * }} Policy
 * @typedef {{
 *   reveal: "hover" | "key" | "always", grey?: boolean, theme?: "system" | "light" | "dark",
 *   break_minutes?: number, blind?: boolean, order?: string,
 * }} Preferences
 * @typedef {{principal: User, has_accounts: boolean, policy: Policy, preferences: Preferences}} Session
 * @typedef {{
 *   demo: boolean, escalated: boolean, order: string, batch: string | null, flag: string | null,
 *   verdict: string | null, entity: string | null,
 * }} Queue
 * @typedef {[id: number, name: string]} Batch
 * @typedef {{message: string, done: number, total: number, failed: boolean}} Activity
 * @typedef {{
 *   queue_sizes: Record<string, number>, matching_count: number | null, decided_today_count: number,
 *   failed_count: number, quarantined_count: number, tasks: Activity[], can_install: boolean,
 *   can_retry: boolean, policy_version: number | null, is_meme_hidden: boolean,
 * }} Status
 */

/**
 * Fetches the user, their preferences and the team's policy.
 * @returns {Promise<Session>}
 */
export const fetchSession = () => getJson("desk/session");

/**
 * Stores the user's preferences.
 * @param {Preferences} preferences
 * @returns {Promise<void>}
 */
export const savePreferences = (preferences) => sendRequest("PUT", "desk/preferences", preferences);

/**
 * Fetches the values that `queue` can be filtered by.
 * @param {Queue} queue
 * @returns {Promise<{batches: Batch[], flags: string[]}>}
 */
export const fetchQueueFilterOptions = (queue) => getJson("desk/queue/filter-options", queue);

/**
 * Fetches the queue counts and background activities, and whether the displayed meme was withdrawn.
 * @param {Queue} queue
 * @param {number | undefined} displayedMemeId
 * @returns {Promise<Status>}
 */
export const fetchStatus = (queue, displayedMemeId) =>
  getJson("desk/status", { ...queue, meme_id: displayedMemeId });

/**
 * Queues the failed analyses again.
 * @returns {Promise<void>}
 */
export const retryFailedAnalyses = () => postJson("desk/tasks/retry");

/**
 * Starts the installation of ConceptNet.
 * @returns {Promise<void>}
 */
export const installConceptNet = () => postJson("desk/conceptnet/install");

// Review loop

/**
 * @typedef {{label: string, probability: number, intensity: string | null, target: string | null}} Harm
 * @typedef {{name: string, role: string, probabilities: Record<string, number>}} ScoredEntity
 * @typedef {{harm: Harm, entities: ScoredEntity[]}} Prediction
 * @typedef {{harm: string | null, intensity: string | null, target: string | null}} HarmLabels
 * @typedef {HarmLabels & {roles: Record<string, string>}} Labels
 * @typedef {{action: string | null, reason: string | null, note: string | null}} DecisionMetadata
 * @typedef {"decide" | "adjudicate" | "skip" | "escalate" | "quarantine"} DecisionKind
 * @typedef {HarmLabels & DecisionMetadata & {
 *   kind: DecisionKind | "release", reviewer: string, created_at: string, policy_version: number | null,
 *   is_from_duplicate: boolean, is_undone: boolean, roles: [entityName: string, role: string][],
 * }} Decision
 * @typedef {{
 *   id: number, name: string, revision: string, image_url: string, is_animated: boolean, flag: string,
 *   decision_kind: "decide" | "adjudicate", review_state: "open" | "second" | "escalated" | "decided",
 *   is_adjudicated: boolean, claimant: string | null, own_decision: Decision | null, error: string | null,
 *   is_blind: boolean, analysis_id: number | null, is_provisional: boolean, text_source: string | null,
 *   captioner: string | null, entities: (ScoredEntity | {name: string, role: null})[], evidence: Evidence,
 *   prediction_id: number | null, harm: Harm | null, is_unfamiliar: boolean, public_figure: string | null,
 * }} Card A meme as the review screen shows it. The model's output is null before analysis and in blind mode.
 * @typedef {{card: Card | null, upcoming?: {id: number, image_url: string}[], conflict?: string | null}} CardResponse
 * @typedef {Partial<DecisionMetadata> & {
 *   kind: DecisionKind, meme_id: number, revision: string, prediction_id: number | null, labels?: Labels,
 *   policy_version?: number | null, duplicate_ids?: number[],
 * }} DecisionRequest
 * @typedef {CardResponse & {
 *   duplicate_count: number, revealed_prediction: {harm: Harm, is_provisional: boolean} | null,
 * }} DecisionResponse
 */

/**
 * Claims the first meme of `queue`. The response also lists the memes to prefetch.
 * @param {Queue} queue
 * @param {number} graphSize
 * @returns {Promise<CardResponse>}
 */
export const claimNextMeme = (queue, graphSize) =>
  postJson("desk/queue/claim", { queue, graph_size: graphSize });

/**
 * Fetches one meme, and claims it unless another reviewer has.
 * @param {number | string} memeId A string is validated by the server.
 * @param {number} graphSize
 * @returns {Promise<{card: Card}>}
 */
export const claimMeme = (memeId, graphSize) =>
  postJson(`desk/memes/${encodeURIComponent(memeId)}/claim`, { graph_size: graphSize });

/**
 * Fetches one meme without claiming it.
 * @param {number} memeId
 * @param {number} graphSize
 * @returns {Promise<{card: Card}>}
 */
export const fetchMeme = (memeId, graphSize) => getJson(`desk/memes/${memeId}`, { graph_size: graphSize });

/**
 * Extends the user's claim on a meme.
 * @param {number} memeId
 * @returns {Promise<void>}
 */
export const renewClaim = (memeId) => postJson(`desk/memes/${memeId}/claim/renew`);

/**
 * Records a decision, and claims the next meme of `queue`.
 * @param {DecisionRequest} decision
 * @param {{idempotencyKey: string, durationMs: number, queue: Queue, graphSize: number}} context
 * @returns {Promise<DecisionResponse>}
 */
export const submitDecision = (decision, { idempotencyKey, durationMs, queue, graphSize }) =>
  postJson("desk/decisions", {
    decision: { ...decision, token: idempotencyKey, duration_ms: durationMs },
    queue,
    graph_size: graphSize,
  });

/**
 * Undoes the user's last decision, and claims its meme.
 * @param {string} idempotencyKey
 * @param {Queue} queue
 * @param {number} graphSize
 * @returns {Promise<{card: Card}>}
 */
export const undoDecision = (idempotencyKey, queue, graphSize) =>
  postJson("desk/decisions/undo", { token: idempotencyKey, is_demo: queue.demo, graph_size: graphSize });

/**
 * Predicts the role of an entity that the reviewer added. `entity` is null while the models load.
 * @param {number} predictionId
 * @param {string} entityName
 * @param {string[]} otherEntityNames
 * @returns {Promise<{entity: ScoredEntity | null}>}
 */
export const predictRole = (predictionId, entityName, otherEntityNames) =>
  postJson(`desk/predictions/${predictionId}/role`, { entity: entityName, other_entities: otherEntityNames });

// Earlier decisions and duplicates

/**
 * @typedef {{id: number, name: string, thumbnail_url: string, text: string | null}} MemeReference
 * @typedef {DecisionMetadata & {meme: MemeReference, similarity: number | null, harm: string | null}} Precedent
 * @typedef {{kind: "correct", reviewer: string, created_at: string, field: string, old_value: string | null}} Correction
 * @typedef {Decision | Correction} HistoryEntry
 */

/**
 * Fetches a meme's history, similar decided memes, and its number of undecided duplicates.
 * @param {number} memeId
 * @returns {Promise<{history: HistoryEntry[], precedents: Precedent[], duplicate_count: number}>}
 */
export const fetchMemeContext = (memeId) => getJson(`desk/memes/${memeId}/history`);

/**
 * Fetches a meme's undecided duplicates. Those beyond the server's limit have only an id.
 * @param {number} memeId
 * @returns {Promise<{duplicates: MemeReference[], unlisted_ids: number[]}>}
 */
export const fetchDuplicates = (memeId) => getJson(`desk/memes/${memeId}/duplicates`);

/**
 * Fetches one page of the user's own decisions.
 * @param {boolean} isDemo
 * @param {string} query
 * @param {number} offset
 * @returns {Promise<{decisions: {meme: MemeReference, decision: Decision}[], has_more: boolean}>}
 */
export const fetchOwnDecisions = (isDemo, query, offset) =>
  getJson("desk/decisions", { is_demo: isDemo, query, offset });

// Explanations

/**
 * @typedef {[word: string, weight: number | null]} WeightedWord
 * @typedef {{id: number, concept: string, words: {text: number[], caption: number[]}}} GraphNode
 * @typedef {{nodes: GraphNode[], edges: {from: number, to: number}[], concept_count: number}} Subgraph
 * @typedef {{
 *   text: WeightedWord[], caption: WeightedWord[], graph?: string | null, is_starter_graph?: boolean,
 *   heat_map?: number[][] | null, is_unsigned?: boolean, totals?: Record<string, number> | null,
 *   target_label?: string, sentences?: string[], notice?: string | null, subgraph?: Subgraph | null,
 * }} Evidence
 * @typedef {{pending_message: string}} Pending The result is not ready: repeat the request.
 * @typedef {{text?: string, caption?: string}} TextEdits
 * @typedef {TextEdits & {swap: string[] | null, masks: number[][], dropped: string[]}} Counterfactual
 */

/**
 * Fetches the evidence for an entity's role or, if `entityName` is null, for the verdict.
 * @param {number} predictionId
 * @param {string | null} entityName
 * @param {string} attributionMethod
 * @param {number} graphSize
 * @returns {Promise<{evidence: Evidence} | Pending>}
 */
export const fetchEvidence = (predictionId, entityName, attributionMethod, graphSize) =>
  postJson(`desk/predictions/${predictionId}/evidence`, {
    entity: entityName,
    method: attributionMethod,
    graph_size: graphSize,
  });

/**
 * Fetches a prediction's explanation as a self-contained HTML page.
 * @param {number} predictionId
 * @returns {Promise<{html: string} | Pending>}
 */
export const fetchExplanationPage = (predictionId) =>
  postJson(`desk/predictions/${predictionId}/explanation-page`);

/**
 * Predicts on a modified input, and stores nothing.
 * @param {number} predictionId
 * @param {Counterfactual} counterfactual
 * @returns {Promise<{before: Prediction, after: Prediction, is_recomputed: boolean} | Pending>}
 */
export const predictCounterfactual = (predictionId, counterfactual) =>
  postJson(`desk/predictions/${predictionId}/what-if`, counterfactual);

/**
 * Stores a corrected text or caption, and queues the meme for analysis.
 * @param {number} memeId
 * @param {TextEdits} edits
 * @returns {Promise<void>}
 */
export const saveCorrection = (memeId, edits) => postJson(`desk/memes/${memeId}/corrections`, edits);

// Search

/**
 * @typedef {{
 *   query?: string, by?: string, like?: number | null, only?: number[] | null, title?: string,
 *   demo?: boolean, batch?: number | null, split?: string | null, verdict?: string | null,
 *   least_confidence?: number | string, most_confidence?: number | string, label?: string | null,
 *   entity?: string | null, role?: string | null, reviewer?: string | null, tag?: string | null,
 * }} MemeFilter
 * @typedef {{
 *   id: number, name: string, picture: string, text: string, verdict: string | null,
 *   probability: number | null, provisional: boolean | null, label: string | null,
 *   label_source: string | null, tags: string[],
 * }} MemeSummary
 * @typedef {{memes: MemeSummary[], number: number, count: number, more: boolean}} SearchPage
 * @typedef {{id: number, tag: string | null, note: string | null, author: string, created_at: string}} Annotation
 * @typedef {{meme: MemeSummary | null, annotations: Annotation[]}} AnnotationsResponse
 */

/**
 * Fetches one page of the memes that match `filter`.
 * @param {MemeFilter} filter
 * @param {number} pageIndex
 * @returns {Promise<SearchPage>}
 */
export const searchMemes = (filter, pageIndex) =>
  postJson("desk/memes/search", { filter, page_index: pageIndex }, LONG_TIMEOUT_SECONDS);

/**
 * Fetches the values that a search can be filtered by, and the names of the saved filters.
 * @returns {Promise<{batches: Batch[], reviewers: string[], tags: string[], filter_names: string[]}>}
 */
export const fetchSearchOptions = () => getJson("desk/search-options");

/**
 * Fetches those of `memeIds` that were quarantined or purged.
 * @param {number[]} memeIds
 * @returns {Promise<{hidden_ids: number[]}>}
 */
export const fetchWithdrawnIds = (memeIds) => postJson("desk/memes/find-hidden", { meme_ids: memeIds });

/**
 * Fetches the summaries of at most 100 memes.
 * @param {number[]} memeIds
 * @returns {Promise<{memes: MemeSummary[]}>}
 */
export const fetchMemeSummaries = (memeIds) => getJson("desk/memes", { id: memeIds });

/**
 * Stores a filter for the whole team.
 * @param {string} name
 * @param {MemeFilter} filter
 * @returns {Promise<void>}
 */
export const saveFilter = (name, filter) => postJson("desk/filters", { name, filter });

/**
 * Fetches a saved filter.
 * @param {string} name
 * @returns {Promise<MemeFilter>}
 */
export const fetchFilter = (name) => getJson("desk/filters", { name });

/**
 * Deletes a saved filter.
 * @param {string} name
 * @returns {Promise<void>}
 */
export const deleteFilter = (name) => sendRequest("DELETE", appendQuery("desk/filters", { name }));

/**
 * Moves the matching memes to the front of the review queue.
 * @param {MemeFilter} filter
 * @param {boolean} includeDecided Whether to escalate the decided ones.
 * @returns {Promise<{queued_count: number, escalated_count: number, skipped_count: number}>}
 */
export const sendToReview = (filter, includeDecided) =>
  postJson("desk/memes/requeue", { filter, include_decided: includeDecided });

/**
 * Exports the matching memes. `download_url` is the URL of a single-use download.
 * @param {MemeFilter} filter
 * @param {string} format
 * @returns {Promise<{download_url: string, summary: string}>}
 */
export const exportMemes = (filter, format) =>
  postJson("desk/memes/export", { filter, format }, LONG_TIMEOUT_SECONDS);

/**
 * Adds a tag to the matching memes.
 * @param {MemeFilter} filter
 * @param {string} tag
 * @returns {Promise<{tagged_count: number}>}
 */
export const tagMemes = (filter, tag) => postJson("desk/memes/tag", { filter, tag });

/**
 * Fetches a meme's summary, tags and research notes.
 * @param {number} memeId
 * @returns {Promise<AnnotationsResponse>}
 */
export const fetchAnnotations = (memeId) => getJson(`desk/memes/${memeId}/annotations`);

/**
 * Adds a tag, a research note or both to a meme.
 * @param {number} memeId
 * @param {string} tag
 * @param {string} note
 * @returns {Promise<AnnotationsResponse>}
 */
export const addAnnotation = (memeId, tag, note) =>
  postJson(`desk/memes/${memeId}/annotations`, { tag, note });

/**
 * Removes one annotation from a meme.
 * @param {number} memeId
 * @param {number} annotationId
 * @returns {Promise<AnnotationsResponse>}
 */
export const removeAnnotation = (memeId, annotationId) =>
  sendRequest("DELETE", `desk/memes/${memeId}/annotations/${annotationId}`);

// Failure analysis

/**
 * @typedef {{exposure: string, labels: string, demo: boolean, batch: number | null}} Sample
 * @typedef {{
 *   meme_count: number, analysed_counts: Record<string, number>, labelled_counts: Record<string, number>,
 *   warnings: string[],
 * }} SampleSummary The records are keyed by exposure.
 * @typedef {{summary: SampleSummary}} Report
 * @typedef {{index: string[], columns: string[], data: number[][]}} ConfusionMatrix
 * @typedef {{ids: number[], count: number}} MemeIdList `count` exceeds the length of a truncated `ids`.
 * @typedef {{figure: string, memes: number, value: number | null, low: number | null, high: number | null}} Metric
 * @typedef {{
 *   threshold: number, flagged: number, caught: number, missed: number, false_alarms: number,
 *   false_alarm_rate: number | null, recall: number | null, precision: number | null,
 * }} ThresholdRow
 * @typedef {{probability: number, share: number, low: number, high: number, memes: number}} ReliabilityBin
 * @typedef {Report & {
 *   metrics: Metric[], confusion: ConfusionMatrix, thresholds: ThresholdRow[],
 *   reliability: ReliabilityBin[], mistake_ids: number[],
 * }} VerdictReport
 * @typedef {"hero" | "villain" | "victim" | "other"} EntityRole
 * @typedef {Record<EntityRole, number> & {
 *   entity: string, memes: number, usual: string | null, share: number, labelled: number,
 *   labelled_share: number,
 * }} RoleDistribution
 * @typedef {Report & {confusion: ConfusionMatrix, role_distribution: RoleDistribution[]}} RoleReport
 * @typedef {{
 *   slice: string, memes: number, errors: number, missed: number, false_alarms: number, error: number,
 *   low: number, high: number,
 * }} Slice
 * @typedef {Report & {slices: Slice[], slice_count: number, error_rate: number}} SliceReport
 * @typedef {{id: number, x: number, y: number, label: string, verdict: string}} MapPoint
 * @typedef {Report & {points: MapPoint[] | null}} MapReport `points` is null until the layout is ready.
 * @typedef {Report & {
 *   label_errors: {id: number, copy_differs: boolean, similar_differ: number}[], label_error_ids: MemeIdList,
 *   leaks: {id: number, split: string, copy_group: number}[], leak_ids: MemeIdList,
 *   leaking_group_count: number, splits: string[],
 * }} LabelCheckReport
 */

/**
 * Fetches the verdict's metrics, curves and most confident errors.
 * @param {Sample} sample
 * @returns {Promise<VerdictReport>}
 */
export const fetchVerdictReport = (sample) => getJson("desk/failures/verdicts", sample, LONG_TIMEOUT_SECONDS);

/**
 * Fetches the roles' confusion matrix and each frequent entity's distribution of roles.
 * @param {Sample} sample
 * @returns {Promise<RoleReport>}
 */
export const fetchRoleReport = (sample) => getJson("desk/failures/roles", sample, LONG_TIMEOUT_SECONDS);

/**
 * Fetches the error rate of each slice.
 * @param {Sample} sample
 * @param {string} sliceKind
 * @returns {Promise<SliceReport>}
 */
export const fetchSliceReport = (sample, sliceKind) =>
  getJson("desk/failures/slices", { ...sample, kind: sliceKind }, LONG_TIMEOUT_SECONDS);

/**
 * Fetches the t-SNE layout.
 * @param {Sample} sample
 * @returns {Promise<MapReport>}
 */
export const fetchMapReport = (sample) => getJson("desk/failures/map", sample, LONG_TIMEOUT_SECONDS);

/**
 * Fetches likely label errors, and duplicates that leak across splits.
 * @param {Sample} sample
 * @returns {Promise<LabelCheckReport>}
 */
export const fetchLabelCheckReport = (sample) =>
  getJson("desk/failures/label-checks", sample, LONG_TIMEOUT_SECONDS);

/**
 * Fetches the memes with `label` and `verdict`. Without `verdict`, it fetches the errors at `threshold`,
 * which defaults to the model's own.
 * @param {Sample} sample
 * @param {{label?: string, verdict?: string, threshold?: number}} [criteria]
 * @returns {Promise<MemeIdList>}
 */
export const fetchIdsByVerdict = (sample, { label, verdict, threshold } = {}) =>
  getJson("desk/failures/verdicts/meme-ids", { ...sample, label, verdict, threshold });

/**
 * Fetches the memes in which the model predicted `role` for an entity with that `label` or `entityName`.
 * @param {Sample} sample
 * @param {{role: string, label?: string, entityName?: string}} criteria
 * @returns {Promise<MemeIdList>}
 */
export const fetchIdsByRole = (sample, { role, label, entityName }) =>
  getJson("desk/failures/roles/meme-ids", { ...sample, role, label, entity: entityName });

/**
 * Fetches the memes of one slice, errors first.
 * @param {Sample} sample
 * @param {string} sliceKind
 * @param {string} sliceName
 * @returns {Promise<MemeIdList>}
 */
export const fetchIdsInSlice = (sample, sliceKind, sliceName) =>
  getJson("desk/failures/slices/meme-ids", { ...sample, kind: sliceKind, name: sliceName });

// Model versions

/**
 * @typedef {{task: string, epoch: number, training: number, held_out: number | null}} EpochLoss
 * @typedef {{
 *   id: string, origin: "shipped" | "trained" | "retrained", parent: string | null, author: string,
 *   created_at: string, config: Record<string, unknown>, learnt: Record<string, number>,
 *   losses: EpochLoss[], figures: Record<string, number>,
 * }} ModelVersion
 * @typedef {{
 *   versions: ModelVersion[], active_version_id: string | null, error: string | null,
 *   promotions: {version: string}[], is_pinned: boolean, labelled_count: number,
 * }} VersionList
 * @typedef {{id: number, state: string, message: string, done: number, total: number, losses: EpochLoss[]}} ModelJob
 * @typedef {{
 *   figure: string, cases: number, before: number, after: number, difference: number, low: number,
 *   high: number,
 * }} MetricDifference
 * @typedef {{id: number, entity: string, before: string, after: string, outcome: "fixed" | "broken"}} PredictionChange
 * @typedef {{metrics: MetricDifference[], changes: PredictionChange[], meme_count: number, warnings: string[]}} Comparison
 */

/**
 * Registers the active version if it is new, and fetches the versions and the promotion history.
 * @returns {Promise<VersionList>}
 */
export const fetchVersions = () => postJson("desk/models/refresh");

/**
 * Fetches the latest retraining, scoring or import job.
 * @returns {Promise<{job: ModelJob | null, is_active: boolean}>}
 */
export const fetchModelJob = () => getJson("desk/model-jobs/latest");

/**
 * Starts a retraining job.
 * @param {string | null} task Null retrains every task.
 * @returns {Promise<void>}
 */
export const startRetraining = (task) => postJson("desk/models/retrain", { task });

/**
 * Cancels the running model job.
 * @returns {Promise<void>}
 */
export const cancelModelJob = () => postJson("desk/model-jobs/latest/cancel");

/**
 * Compares two versions on the hold-out.
 * @param {string} baselineId
 * @param {string} candidateId
 * @param {boolean} allowScoring Whether the server may start a job to score the hold-out first.
 * @returns {Promise<Comparison | {is_scoring: true}>}
 */
export const compareVersions = (baselineId, candidateId, allowScoring) =>
  postJson(
    "desk/models/compare",
    { before: baselineId, after: candidateId, allow_scoring: allowScoring },
    LONG_TIMEOUT_SECONDS,
  );

/**
 * Makes a version the active one.
 * @param {string} versionId
 * @returns {Promise<{active_version_id: string}>}
 */
export const promoteVersion = (versionId) => postJson(`desk/models/${versionId}/promote`);

/**
 * Reverts the last promotion.
 * @returns {Promise<{active_version_id: string}>}
 */
export const rollBackVersion = () => postJson("desk/models/rollback");

/**
 * Exports a version as a zip. `download_url` is the URL of a single-use download.
 * @param {string} versionId
 * @returns {Promise<{download_url: string}>}
 */
export const exportVersion = (versionId) =>
  postJson(`desk/models/${versionId}/export`, undefined, LONG_TIMEOUT_SECONDS);
