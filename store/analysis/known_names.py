"""The names that a workspace's team has listed, or added to memes."""

from memedesk.core.domain.enums import FieldStatus
from memedesk.core.domain.known_names import KnownNames
from memedesk.core.domain.labels import REMOVED
from memedesk.store.database.dialect import expand_json_array, extract_json_text
from memedesk.store.database.schema import IS_VISIBLE, decision_fields, decisions, memes, predictions
from memedesk.store.review.conditions import is_active_decision
from memedesk.store.review.policies import find_policy
from memedesk.store.workspace import Workspace
from sqlalchemy import exists, select


def load_known_names(workspace: Workspace) -> KnownNames:
    """Return the policy's public figures, and the entities that reviewers added to a prediction."""
    fields = decision_fields.c
    predicted_entities = expand_json_array(predictions.c.result, "entities")
    added_names = (
        select(fields.entity)
        .select_from(decision_fields.join(decisions).join(memes))
        .outerjoin(predictions, predictions.c.id == decisions.c.prediction_id)
        .where(fields.status == FieldStatus.CHANGED, fields.entity.is_not(None), fields.value != REMOVED)
        .where(IS_VISIBLE, is_active_decision(decisions), decisions.c.leader_id.is_(None))
        .where(~exists().where(extract_json_text(predicted_entities.c.value, "name") == fields.entity))
    )
    with workspace.begin_read() as connection:
        return KnownNames(find_policy(connection).figures, sorted(set(connection.scalars(added_names))))
