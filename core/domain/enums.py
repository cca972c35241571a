"""Every label and state. The values are stored in workspaces and exports, so they never change."""

from enum import StrEnum


class PlainStrEnum(StrEnum):
    """A `StrEnum` whose `repr` is that of its value, since messages and cache keys use `repr`."""

    def __repr__(self) -> str:
        return repr(self.value)


class Verdict(PlainStrEnum):
    """The harm label. For this and the next three enums, member order is the model's class index."""

    NOT_HARMFUL = "not harmful"
    HARMFUL = "harmful"


class Intensity(PlainStrEnum):
    SOMEWHAT_HARMFUL = "somewhat harmful"
    VERY_HARMFUL = "very harmful"


class Target(PlainStrEnum):
    INDIVIDUAL = "individual"
    ORGANIZATION = "organization"
    COMMUNITY = "community"
    SOCIETY = "society"


class EntityRole(PlainStrEnum):
    HERO = "hero"
    VILLAIN = "villain"
    VICTIM = "victim"
    OTHER = "other"


class NodeKind(PlainStrEnum):
    """The origin of a node of a working graph. Member order is the index of its one-hot feature."""

    CONTEXT = "context"
    TEXT = "text"
    CAPTION = "caption"
    NEIGHBOUR = "neighbour"


class AccountRole(PlainStrEnum):
    """Each role has all the permissions of those before it."""

    MODERATOR = "moderator"
    RESEARCHER = "researcher"
    LEAD = "lead"


class ReviewState(PlainStrEnum):
    OPEN = "open"
    SECOND_REVIEW = "second"
    ESCALATED = "escalated"  # or disputed
    DECIDED = "decided"
    QUARANTINED = "quarantined"
    PURGED = "purged"


class AnalysisState(PlainStrEnum):
    PENDING = "pending"
    PROVISIONAL = "provisional"  # has a provisional verdict, and awaits the full analysis
    STALE = "stale"  # was analysed with other weights or another graph
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    QUARANTINED = "quarantined"
    PURGED = "purged"


class DecisionKind(PlainStrEnum):
    DECIDE = "decide"
    ADJUDICATE = "adjudicate"
    SKIP = "skip"
    ESCALATE = "escalate"
    QUARANTINE = "quarantine"
    RELEASE = "release"
    UNDO = "undo"


class FieldStatus(PlainStrEnum):
    """How one field of a decision relates to the prediction that was displayed."""

    ACCEPTED = "accepted"
    CHANGED = "changed"
    UNSET = "unset"


class LabelSource(PlainStrEnum):
    """Where one field of a final label comes from."""

    ADJUDICATED = "adjudicated"
    DECIDED = "decided"
    IMPORTED = "imported"
    DISPUTED = "disputed"


class QueueOrder(PlainStrEnum):
    OLDEST = "oldest"
    HARMFUL = "harmful"
    UNCERTAIN = "uncertain"


class Split(PlainStrEnum):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class ModelTask(PlainStrEnum):
    HARM = "harm"
    ROLES = "roles"


class ModelJobState(PlainStrEnum):
    STARTING = "starting"  # Its process has not written a row yet.
    RUNNING = "running"
    CANCELLING = "cancelling"
    CANCELLED = "cancelled"
    FAILED = "failed"
    DONE = "done"
