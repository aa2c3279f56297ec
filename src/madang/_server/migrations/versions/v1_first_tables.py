"""The first tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None
_ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _column(name: str, type_: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=False)


def _reference(name: str, column: str, target: str, on_delete: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{target}.id"], name=name, ondelete=on_delete)


def _table(name: str, *items: Any) -> None:
    own = (_column("id", _ID), _column("created", sa.Double()), sa.PrimaryKeyConstraint("id", name=f"pk_{name}"))
    op.create_table(name, *own, *items, sqlite_autoincrement=True)


def upgrade() -> None:
    _table(
        "audit",
        _column("actor", sa.Text()),
        _column("action", sa.Text()),
        _column("workspace", sa.Text()),
        _column("detail", sa.Text()),
    )
    op.create_index("ix_audit_workspace", "audit", ["workspace"])
    _table(
        "facts",
        _column("name", sa.Text()),
        _column("value", sa.Text()),
        sa.UniqueConstraint("name", name="uq_facts_name"),
    )
    _table(
        "forges",
        _column("name", sa.Text()),
        _column("kind", sa.Text()),
        _column("url", sa.Text()),
        _column("sealed_token", sa.LargeBinary()),
        _column("sealed_webhook_secret", sa.LargeBinary()),
        sa.UniqueConstraint("name", name="uq_forges_name"),
    )
    _table(
        "outbox",
        _column("subject", sa.Text()),
        _column("sealed_call", sa.LargeBinary()),
        sa.Column("due", sa.Double()),
        _column("attempts", sa.Integer()),
        _column("problem", sa.Text()),
    )
    op.create_index("ix_outbox_due", "outbox", ["due"])
    _table(
        "policies",
        _column("name", sa.Text()),
        _column("source", sa.Text()),
        _column("is_everywhere", sa.Boolean()),
        sa.UniqueConstraint("name", name="uq_policies_name"),
    )
    _table(
        "sign_in_attempts",
        _column("user_name", sa.Text()),
        _column("address", sa.Text()),
    )
    op.create_index("ix_sign_in_attempts_address", "sign_in_attempts", ["address"])
    op.create_index("ix_sign_in_attempts_user_name", "sign_in_attempts", ["user_name"])
    _table(
        "users",
        _column("name", sa.Text()),
        sa.Column("password_digest", sa.Text()),
        _column("is_administrator", sa.Boolean()),
        _column("is_disabled", sa.Boolean()),
        sa.UniqueConstraint("name", name="uq_users_name"),
    )
    _table(
        "workspaces",
        _column("name", sa.Text()),
        _column("description", sa.Text()),
        _column("tags", sa.JSON()),
        _column("repository", sa.Text()),
        sa.Column("sealed_repository_token", sa.LargeBinary()),
        _column("branch", sa.Text()),
        _column("folder", sa.Text()),
        _column("is_stack", sa.Boolean()),
        _column("pool", sa.Text()),
        _column("needs_approval", sa.Boolean()),
        _column("needs_other_approver", sa.Boolean()),
        _column("runs_on_push", sa.Boolean()),
        _column("plans_pull_requests", sa.Boolean()),
        _column("run_minutes", sa.Integer()),
        _column("drift_minutes", sa.Integer()),
        sa.Column("sealed_drift_webhook", sa.LargeBinary()),
        sa.Column("sealed_webhook_secret", sa.LargeBinary()),
        sa.Column("drifted_at", sa.Double()),
        sa.Column("latest_run_id", _ID),
        sa.Column("watched_paths", sa.JSON(none_as_null=True)),
        _column("scheduled_run_at", sa.Double()),
        _column("scheduled_drift_at", sa.Double()),
        sa.UniqueConstraint("name", name="uq_workspaces_name"),
    )
    _table(
        "branch_heads",
        _column("workspace_id", _ID),
        _column("commit", sa.Text()),
        _reference("fk_branch_heads_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("workspace_id", name="uq_branch_heads_workspace_id"),
    )
    _table(
        "forge_subjects",
        _column("forge_id", _ID),
        _column("repository", sa.Text()),
        _column("number", sa.Integer()),
        _column("branch", sa.Text()),
        _column("author", sa.Text()),
        _column("hints", sa.Integer()),
        _column("seen_hints", sa.Integer()),
        sa.Column("due", sa.Double()),
        _column("lease", sa.Double()),
        _column("attempts", sa.Integer()),
        _column("problem", sa.Text()),
        _column("title", sa.Text()),
        _column("commit", sa.Text()),
        _column("ref", sa.Text()),
        _column("is_followed", sa.Boolean()),
        sa.Column("comment_id", _ID),
        _column("reported_comment", sa.Text()),
        _column("reported_status", sa.Text()),
        _reference("fk_forge_subjects_forge_id", "forge_id", "forges", "CASCADE"),
        sa.UniqueConstraint(
            "forge_id", "repository", "number", "branch", name="uq_forge_subjects_forge_id_repository_number_branch"
        ),
    )
    op.create_index("ix_forge_subjects_due", "forge_subjects", ["due"])
    _table(
        "offers",
        _column("name", sa.Text()),
        _column("title", sa.Text()),
        _column("description", sa.Text()),
        _column("template_id", _ID),
        _column("source", sa.Text()),
        _column("commit", sa.Text()),
        sa.Column("sealed_files", sa.LargeBinary()),
        _column("days", sa.Double()),
        _column("most_days", sa.Double()),
        _column("notice_days", sa.Double()),
        _column("most_per_user", sa.Integer()),
        sa.Column("sealed_callback", sa.LargeBinary()),
        sa.Column("sealed_callback_secret", sa.LargeBinary()),
        _column("is_open", sa.Boolean()),
        _reference("fk_offers_template_id", "template_id", "workspaces", "RESTRICT"),
        sa.UniqueConstraint("name", name="uq_offers_name"),
    )
    op.create_index("ix_offers_template_id", "offers", ["template_id"])
    _table(
        "roles",
        _column("workspace_id", _ID),
        _column("user_id", _ID),
        _column("role", sa.Text()),
        _column("reads_state", sa.Boolean()),
        _reference("fk_roles_user_id", "user_id", "users", "CASCADE"),
        _reference("fk_roles_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("user_id", "workspace_id", name="uq_roles_user_id_workspace_id"),
    )
    op.create_index("ix_roles_workspace_id", "roles", ["workspace_id"])
    _table(
        "runs",
        _column("workspace_id", _ID),
        _column("kind", sa.Text()),
        _column("status", sa.Text()),
        _column("trigger", sa.Text()),
        _column("author", sa.Text()),
        sa.Column("author_id", _ID),
        _column("commit", sa.Text()),
        _column("ref", sa.Text()),
        _column("message", sa.Text()),
        sa.Column("idempotency_key", sa.Text()),
        _column("request_digest", sa.Text()),
        _column("summary", sa.Text()),
        _column("problem", sa.Text()),
        _column("digest", sa.Text()),
        _column("approver", sa.Text()),
        _column("overridden", sa.JSON()),
        sa.Column("follows", _ID),
        _column("round", sa.Integer()),
        _column("stopped_by", sa.Text()),
        _column("holds_queue", sa.Boolean()),
        _column("released_by", sa.Text()),
        sa.Column("applied_at", sa.Double()),
        sa.Column("ended", sa.Double()),
        _column("holder", sa.Text()),
        _column("lease", sa.Double()),
        sa.Column("step", sa.JSON(none_as_null=True)),
        _column("steps", sa.Integer()),
        _column("log_size", sa.Integer()),
        _reference("fk_runs_author_id", "author_id", "users", "SET NULL"),
        _reference("fk_runs_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("workspace_id", "idempotency_key", name="uq_runs_workspace_id_idempotency_key"),
    )
    op.create_index("ix_runs_status", "runs", ["status"])
    op.create_index("ix_runs_workspace_id_id", "runs", ["workspace_id", "id"])
    op.create_index("ix_runs_workspace_id_status", "runs", ["workspace_id", "status"])
    _table(
        "states",
        _column("workspace_id", _ID),
        _column("unit", sa.Text()),
        sa.Column("version_id", _ID),
        _column("object_count", sa.Integer()),
        sa.Column("sealed_outputs", sa.LargeBinary()),
        sa.Column("lock", sa.Text()),
        sa.Column("locked_at", sa.Double()),
        sa.Column("lock_holder", sa.Text()),
        sa.Column("lock_token_id", _ID),
        sa.Column("lock_run_id", _ID),
        _reference("fk_states_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("workspace_id", "unit", name="uq_states_workspace_id_unit"),
    )
    op.create_index("ix_states_lock_run_id", "states", ["lock_run_id"])
    _table(
        "tokens",
        _column("digest", sa.Text()),
        _column("kind", sa.Text()),
        sa.Column("user_id", _ID),
        _column("description", sa.Text()),
        sa.Column("expires", sa.Double()),
        sa.Column("workspace_id", _ID),
        sa.Column("run_id", _ID),
        _column("writes_state", sa.Boolean()),
        _reference("fk_tokens_user_id", "user_id", "users", "CASCADE"),
        _reference("fk_tokens_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("digest", name="uq_tokens_digest"),
    )
    op.create_index("ix_tokens_run_id", "tokens", ["run_id"])
    op.create_index("ix_tokens_user_id", "tokens", ["user_id"])
    op.create_index("ix_tokens_workspace_id", "tokens", ["workspace_id"])
    _table(
        "variables",
        _column("workspace_id", _ID),
        _column("kind", sa.Text()),
        _column("name", sa.Text()),
        _column("sealed_value", sa.LargeBinary()),
        _column("is_secret", sa.Boolean()),
        _column("is_hcl", sa.Boolean()),
        _reference("fk_variables_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("workspace_id", "kind", "name", name="uq_variables_workspace_id_kind_name"),
    )
    _table(
        "workspace_policies",
        _column("workspace_id", _ID),
        _column("policy_id", _ID),
        _reference("fk_workspace_policies_policy_id", "policy_id", "policies", "CASCADE"),
        _reference("fk_workspace_policies_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("workspace_id", "policy_id", name="uq_workspace_policies_workspace_id_policy_id"),
    )
    op.create_index("ix_workspace_policies_policy_id", "workspace_policies", ["policy_id"])
    _table(
        "pull_request_plans",
        _column("subject_id", _ID),
        _column("workspace_id", _ID),
        _column("commit", sa.Text()),
        sa.Column("run_id", _ID),
        _reference("fk_pull_request_plans_run_id", "run_id", "runs", "CASCADE"),
        _reference("fk_pull_request_plans_subject_id", "subject_id", "forge_subjects", "CASCADE"),
        _reference("fk_pull_request_plans_workspace_id", "workspace_id", "workspaces", "CASCADE"),
        sa.UniqueConstraint("subject_id", "workspace_id", name="uq_pull_request_plans_subject_id_workspace_id"),
    )
    op.create_index("ix_pull_request_plans_run_id", "pull_request_plans", ["run_id"])
    op.create_index("ix_pull_request_plans_workspace_id", "pull_request_plans", ["workspace_id"])
    _table(
        "requests",
        _column("offer_id", _ID),
        _column("requester_id", _ID),
        sa.Column("workspace_id", _ID),
        sa.Column("idempotency_key", sa.Text()),
        _column("digest", sa.Text()),
        _column("ticket", sa.Text()),
        _column("commit", sa.Text()),
        _column("status", sa.Text()),
        _column("reason", sa.Text()),
        _column("seen_run_id", _ID),
        sa.Column("destroy_run_id", _ID),
        _column("days", sa.Double()),
        sa.Column("expires", sa.Double()),
        sa.Column("notice_due", sa.Double()),
        _reference("fk_requests_offer_id", "offer_id", "offers", "RESTRICT"),
        _reference("fk_requests_requester_id", "requester_id", "users", "RESTRICT"),
        _reference("fk_requests_workspace_id", "workspace_id", "workspaces", "SET NULL"),
        sa.UniqueConstraint("requester_id", "idempotency_key", name="uq_requests_requester_id_idempotency_key"),
    )
    op.create_index("ix_requests_expires", "requests", ["expires"])
    op.create_index("ix_requests_notice_due", "requests", ["notice_due"])
    op.create_index("ix_requests_offer_id", "requests", ["offer_id"])
    op.create_index("ix_requests_status", "requests", ["status"])
    op.create_index("ix_requests_workspace_id", "requests", ["workspace_id"])
    _table(
        "run_files",
        _column("run_id", _ID),
        _column("name", sa.Text()),
        _column("sealed_content", sa.LargeBinary()),
        _reference("fk_run_files_run_id", "run_id", "runs", "CASCADE"),
        sa.UniqueConstraint("run_id", "name", name="uq_run_files_run_id_name"),
    )
    _table(
        "run_logs",
        _column("run_id", _ID),
        _column("end_offset", sa.Integer()),
        _column("sealed_text", sa.LargeBinary()),
        _reference("fk_run_logs_run_id", "run_id", "runs", "CASCADE"),
        sa.UniqueConstraint("run_id", "end_offset", name="uq_run_logs_run_id_end_offset"),
    )
    _table(
        "state_objects",
        _column("state_id", _ID),
        _column("address", sa.Text()),
        _column("type", sa.Text()),
        _column("object_id", sa.Text()),
        _column("status", sa.Text()),
        _column("words", sa.Text()),
        _reference("fk_state_objects_state_id", "state_id", "states", "CASCADE"),
    )
    op.create_index("ix_state_objects_state_id_address", "state_objects", ["state_id", "address"])
    _table(
        "state_versions",
        _column("state_id", _ID),
        _column("workspace_id", _ID),
        _column("serial", _ID),
        _column("lineage", sa.Text()),
        _column("author", sa.Text()),
        sa.Column("run_id", _ID),
        _column("change_key", sa.Text()),
        _column("digest", sa.Text()),
        _column("command", sa.Text()),
        _column("status", sa.Text()),
        _column("summary", sa.Text()),
        _column("problem", sa.Text()),
        _column("object_count", sa.Integer()),
        _column("pending_count", sa.Integer()),
        _column("is_blank", sa.Boolean()),
        _column("has_extension", sa.Boolean()),
        _column("size", sa.Integer()),
        _reference("fk_state_versions_state_id", "state_id", "states", "CASCADE"),
        _reference("fk_state_versions_workspace_id", "workspace_id", "workspaces", "CASCADE"),
    )
    op.create_index("ix_state_versions_state_id_id", "state_versions", ["state_id", "id"])
    op.create_index("ix_state_versions_workspace_id_id", "state_versions", ["workspace_id", "id"])
    _table(
        "state_contents",
        _column("version_id", _ID),
        _column("sealed_data", sa.LargeBinary()),
        _reference("fk_state_contents_version_id", "version_id", "state_versions", "CASCADE"),
    )
    op.create_index("ix_state_contents_version_id", "state_contents", ["version_id"])
    _keep_audit_log_whole()


def _keep_audit_log_whole() -> None:
    refusal = "'the audit log can only grow'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_no_{change} BEFORE {change} ON audit BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            f"CREATE FUNCTION audit_refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER only_grows BEFORE UPDATE OR DELETE OR TRUNCATE ON audit EXECUTE FUNCTION audit_refuse()"
        )
