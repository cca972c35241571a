"""The tables at the newest revision. A change here needs a migration; a test compares the two.

Some stored names differ from the code's terms: `picture` is a stored image's name, `copy_group` a duplicate
group, `leader_id` the decision that covered a duplicate, and `sides` the holdout assignments.
"""

from collections.abc import Iterable
from datetime import UTC, datetime

from memedesk.core.domain.enums import AnalysisState, ReviewState
from memedesk.store.database.dialect import INT64, select_integers
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Computed,
    Exists,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    exists,
    false,
)


def get_utc_timestamp() -> str:
    """Return the current time in ISO 8601, which sorts as text."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


metadata = MetaData()

batches = Table(
    "batches",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
)

# The tie-breakers and then the filter columns, which make the review queue's indexes covering.
_QUEUE_INDEX_SUFFIX = ("rank", "id", "batch_id", "flag", "verdict")
# Skipped memes sort last, after those without a prediction.
_SORT_KEY_TEMPLATE = "CASE WHEN rank > 0 THEN rank ELSE coalesce({}, 2) END"

memes = Table(
    "memes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("batch_id", ForeignKey("batches.id"), nullable=False),
    Column("demo", Boolean, nullable=False),
    Column("external_id", Text),
    Column("picture", Text, nullable=False),  # the stored file's name: its SHA-256 and a suffix
    Column("animated", Boolean, nullable=False),
    Column("image_name", Text, nullable=False),
    Column("text", Text),
    Column("caption", Text),
    Column("entities", JSON(none_as_null=True)),
    Column("extra", JSON, nullable=False),
    # Both queues are ordered by rank and then id. Uploads have a negative rank, skipped memes a positive one.
    Column("rank", INT64, nullable=False),
    Column("review", Text, nullable=False, default=ReviewState.OPEN),
    Column("analysis", Text, nullable=False, default=AnalysisState.PENDING),
    Column("attempts", Integer, nullable=False, default=0),
    Column("error", Text),
    Column("flag", Text),  # the imported flag_reason
    Column("verdict", Text),  # of the current prediction, like the probability
    Column("probability", Float),
    Column("harm_order", Float, Computed(_SORT_KEY_TEMPLATE.format("1 - probability"))),
    Column("doubt_order", Float, Computed(_SORT_KEY_TEMPLATE.format("abs(probability - 0.5)"))),
    Column("copy_group", ForeignKey("copy_groups.id")),
    Column("to_group", Boolean, nullable=False, default=False),
    Column("quarantine_id", Integer),  # the decision that imposed it
    # The lease counts only while `analysis` is RUNNING. See analysis/leases.py.
    Column("lease_owner", Text),
    Column("lease_expires_at", Float),  # Unix time
    Index("memes_by_picture", "picture", "external_id"),
    Index("memes_by_external_id", "external_id"),
    Index("memes_to_review", "demo", "review", *_QUEUE_INDEX_SUFFIX),
    Index("memes_by_harm", "demo", "review", "harm_order", *_QUEUE_INDEX_SUFFIX),
    Index("memes_by_doubt", "demo", "review", "doubt_order", *_QUEUE_INDEX_SUFFIX),
    Index("memes_by_copy_group", "copy_group", "review"),
    Index("memes_to_group", "to_group", "rank"),
    Index("memes_to_analyse", "analysis", "rank"),
)

# Every query that shows, exports or trains on memes needs this condition.
IS_VISIBLE = (memes.c.review != ReviewState.PURGED) & (memes.c.review != ReviewState.QUARANTINED)


def match_ids(meme_ids: Iterable[int], column: ColumnElement[int] = memes.c.id) -> ColumnElement[bool]:
    """Build `column.in_(meme_ids)` for any number of ids."""
    return column.in_(select_integers(meme_ids))


mentions = Table(
    "mentions",
    metadata,
    Column("entity_key", Text, primary_key=True),
    Column("meme_id", ForeignKey("memes.id"), primary_key=True),
    Column("role", Text),  # in the current prediction
    Index("mentions_by_meme", "meme_id"),
)

concepts = Table(
    "concepts",
    metadata,
    Column("meme_id", ForeignKey("memes.id"), primary_key=True),
    Column("names", JSON, nullable=False),  # the concepts in the text and the caption
)

duplicate_groups = Table(
    "copy_groups",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("text_key", LargeBinary, nullable=False),
    Column("picture", Text, nullable=False),  # of its first meme, like the hash
    Column("pdq", LargeBinary),
    Index("copy_groups_by_text", "text_key"),
)

meme_embeddings = Table(
    "vectors",
    metadata,
    Column("id", Integer, primary_key=True),  # monotonic: the similarity index's cursor
    Column("meme_id", ForeignKey("memes.id"), nullable=False, unique=True),
    Column("encoder", Text, nullable=False),
    Column("sketch", LargeBinary, nullable=False),
    Column("image", LargeBinary, nullable=False),  # little-endian float16, like the text
    Column("text", LargeBinary, nullable=False),
    Index("vectors_by_encoder", "encoder", "id", "meme_id", "sketch"),
    sqlite_autoincrement=True,
)

imported_labels = Table(
    "imported_labels",
    metadata,
    Column("meme_id", ForeignKey("memes.id"), primary_key=True),
    Column("field", Text, primary_key=True),
    Column("entity", Text),
    Column("value", Text, nullable=False),
)

predictions = Table(
    "predictions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("meme_id", ForeignKey("memes.id"), nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("model", Text, nullable=False),
    Column("captioner", Text),
    Column("graph", Text, nullable=False),
    Column("probability", Float, nullable=False),
    Column("result", JSON, nullable=False),
    Column("explanation", LargeBinary, nullable=False),  # JSON, deflated
    Column("is_provisional", Boolean, nullable=False, server_default=false()),
    Index("predictions_by_meme", "meme_id"),
    Index("predictions_by_graph", "graph"),
)

decisions = Table(
    "decisions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("token", Text, nullable=False),  # the client's idempotency key
    Column("meme_id", ForeignKey("memes.id"), nullable=False),
    Column("kind", Text, nullable=False),  # a `DecisionKind`
    Column("reviewer", Text, nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("duration_ms", Integer),
    Column("prediction_id", ForeignKey("predictions.id")),
    Column("undoes_id", ForeignKey("decisions.id")),
    Column("note", Text),
    Column("reason", Text),
    Column("action", Text),
    Column("policy_id", ForeignKey("policies.id")),
    Column("leader_id", ForeignKey("decisions.id")),  # for a duplicate, the decision that covered it
    Column("independent", Boolean, nullable=False, default=False),  # No other decision was displayed.
    Index("decisions_by_leader", "leader_id"),
    Index("decisions_by_token", "token", unique=True),
    Index("decisions_by_meme", "meme_id"),
    Index("decisions_by_reviewer", "reviewer", "created_at"),
    Index("decisions_by_undone", "undoes_id"),
)

decision_fields = Table(
    "decision_fields",
    metadata,
    Column("decision_id", ForeignKey("decisions.id"), primary_key=True),
    Column("field", Text, primary_key=True),
    Column("entity", Text),
    Column("status", Text, nullable=False),  # a `FieldStatus`
    Column("value", Text),
)

corrections = Table(
    "corrections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("meme_id", ForeignKey("memes.id"), nullable=False),
    Column("reviewer", Text, nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("field", Text, nullable=False),  # text or caption
    Column("old", Text),
    Column("new", Text, nullable=False),
    Index("corrections_by_meme", "meme_id"),
)


def was_corrected(field: str) -> Exists:
    """Build the condition on `memes` that a user has corrected `field`, which is "text" or "caption"."""
    return exists().where(corrections.c.meme_id == memes.c.id, corrections.c.field == field)


claims = Table(
    "claims",
    metadata,
    Column("reviewer", Text, primary_key=True),
    Column("meme_id", ForeignKey("memes.id"), nullable=False, unique=True),
    Column("expires_at", Float, nullable=False),
    Column("queue", JSON(none_as_null=True)),  # its order and filters
)

policies = Table(
    "policies",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("author", Text, nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("body", JSON, nullable=False),
)

accounts = Table(
    "accounts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("role", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
)

logins = Table(
    "logins",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("name", ForeignKey("accounts.name"), nullable=False),
    Column("expires_at", Float, nullable=False),
)

preferences = Table(
    "preferences",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", JSON, nullable=False),
)

task_statuses = Table(
    "activities",
    metadata,
    Column("name", Text, primary_key=True),
    Column("message", Text, nullable=False),
    Column("done", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("failed", Boolean, nullable=False),
)

annotations = Table(
    "annotations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("meme_id", ForeignKey("memes.id"), nullable=False),
    Column("author", Text, nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("tag", Text),
    Column("note", Text),
    Index("annotations_by_meme", "meme_id"),
    Index("annotations_by_tag", "tag", "meme_id"),
)

saved_filters = Table(
    "saved_filters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("body", JSON, nullable=False),
)

holdout_assignments = Table(
    "sides",
    metadata,
    Column("meme_id", ForeignKey("memes.id"), primary_key=True),
    Column("held_out", Boolean, nullable=False),  # Set once, and never changed.
)

versions = Table(
    "versions",
    metadata,
    Column("id", Text, primary_key=True),  # the hash of its weights, as in `predictions.model`
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("record", JSON, nullable=False),
)

version_memes = Table(
    "version_memes",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", ForeignKey("versions.id"), nullable=False),
    Column("picture", Text, nullable=False),
    Column("held_out", Boolean, nullable=False),
    # NULL for an imported version, of which only the image hashes are known.
    Column("meme_id", ForeignKey("memes.id")),
    Column("labels", JSON(none_as_null=True)),
    Index("version_memes_by_version", "version", "held_out", "picture"),
)

version_scores = Table(
    "version_scores",
    metadata,
    Column("version", ForeignKey("versions.id"), primary_key=True),
    Column("meme_id", ForeignKey("memes.id"), primary_key=True),
    Column("inputs", Text, nullable=False),  # a hash of the scored text, caption and entities
    Column("probability", Float, nullable=False),
    Column("verdict", Text, nullable=False),
    Column("roles", JSON(none_as_null=True)),
)

model_jobs = Table(
    "model_jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("author", Text, nullable=False),
    Column("created_at", Text, nullable=False, default=get_utc_timestamp),
    Column("state", Text, nullable=False),  # a `ModelJobState`
    Column("message", Text, nullable=False),
    Column("done", Integer, nullable=False, default=0),
    Column("total", Integer, nullable=False, default=0),
    Column("losses", JSON, nullable=False, default=list),
)

# Images whose files may not yet be where their memes' review state requires.
pending_moves = Table("pending_moves", metadata, Column("picture", Text, primary_key=True))

# Purges whose data may remain in a cache, a pre-migration copy, unused page space or the write-ahead log.
pending_erasures = Table(
    "pending_erasures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("cache_directory", Text, nullable=False),
    Column("cache_keys", JSON, nullable=False),  # hashed
    Column("is_vacuumed", Boolean, nullable=False, default=False),
    sqlite_autoincrement=True,
)

image_aliases = Table(
    "image_aliases",
    metadata,
    Column("alias", Text, primary_key=True),  # the name under which an exported file would be stored
    Column("picture", Text, primary_key=True),
)

# Lets a purge be repeated by a file name that it has erased.
purged_file_names = Table(
    "purged_file_names",
    metadata,
    Column("name_hash", Text, primary_key=True),
    Column("picture", Text, primary_key=True),
)
