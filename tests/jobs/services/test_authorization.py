"""Every public method of every service enforces its minimum role before it does anything else."""

import inspect
import pkgutil
from importlib import import_module

import pytest
from memedesk.core.domain.enums import AccountRole, DecisionKind
from memedesk.core.domain.principal import ForbiddenError, Principal
from memedesk.explain.methods import DEFAULT_METHOD
from memedesk.jobs import services
from memedesk.store.review.decisions import DecisionRequest

METHOD_NAMES_BY_ROLE = {
    AccountRole.MODERATOR: {
        "ExplanationService": "explain explain_all run_what_if predict_role",
        "HistoryService": "get_history list_duplicates list_own_decisions",
        "ReviewService": "claim_next submit_decision undo_decision get_meme claim_meme renew_claim "
        "correct_meme read_image read_thumbnail",
        "StatusService": "get_session save_preferences get_filter_options get_status",
    },
    AccountRole.RESEARCHER: {
        "AnalysisService": "analyze_pending predict_to_file install_conceptnet",
        "BackgroundJobService": "get_latest_job start_retraining start_scoring start_version_import "
        "cancel_job",
        "FailureService": "report_verdicts report_roles report_slices report_projection report_label_checks "
        "find_ids_by_verdict find_ids_by_role find_ids_by_slice",
        "ForegroundJobService": "retrain score_versions import_version",
        "ImportExportService": "import_paths import_upload import_demo list_batches export_memes",
        "MemeService": "search get_search_options list_summaries find_hidden_ids save_filter get_filter "
        "delete_filter requeue_matches tag_matches build_export_scope get_annotations add_annotation "
        "remove_annotation",
        "ModelService": "register_active_version list_versions refresh_overview get_version "
        "list_version_labels compare_versions promote_version roll_back_promotion export_version",
        "StatusService": "retry_failed_tasks start_conceptnet_installation",
        "TeamMetricsService": "compute_metrics",
        "TrainingService": "train run_sweep evaluate",
    },
    AccountRole.LEAD: {
        "AccountService": "list_accounts has_lead add_account set_role set_password remove_account",
        "MaintenanceService": "create_backup find_image_to_purge purge_image run_diagnostics",
        "PolicyService": "list_versions get_policy save_policy",
        "QuarantineService": "list_cases list_case_paths release_case purge_case",
    },
}
EXPECTED_ROLES = {
    f"{class_name}.{method_name}": role
    for role, names_by_class in METHOD_NAMES_BY_ROLE.items()
    for class_name, method_names in names_by_class.items()
    for method_name in method_names.split()
}
MODULES = [
    import_module(module.name) for module in pkgutil.walk_packages(services.__path__, f"{services.__name__}.")
]
METHODS = {
    f"{class_name}.{method_name}": method
    for module in MODULES
    for class_name, service_class in inspect.getmembers(module, inspect.isclass)
    if class_name.endswith("Service")
    for method_name, method in vars(service_class).items()
    if not method_name.startswith("_")
}
# The arguments on which a minimum role depends. Every other argument is None.
ARGUMENTS = {"decision": DecisionRequest("token", 1, DecisionKind.SKIP), "method": DEFAULT_METHOD}


class AuthorizedError(Exception):
    pass


class InterruptingPrincipal(Principal):
    """Stops a method as soon as its role check has passed."""

    def require_role(self, role):
        super().require_role(role)
        raise AuthorizedError


def test_every_public_method_has_an_expected_role():
    assert METHODS.keys() == EXPECTED_ROLES.keys()


@pytest.mark.parametrize("name", EXPECTED_ROLES)
def test_method_rejects_exactly_the_roles_below_its_own(name):
    _, first_parameter, *parameters = METHODS[name].__code__.co_varnames[: METHODS[name].__code__.co_argcount]
    assert first_parameter == "principal"
    for role in AccountRole:
        principal = InterruptingPrincipal("user", role)
        with pytest.raises(AuthorizedError if principal.has_role(EXPECTED_ROLES[name]) else ForbiddenError):
            # With None as `self`, any use of the workspace before the check raises AttributeError.
            METHODS[name](None, principal, *map(ARGUMENTS.get, parameters))
