"""The first tables."""

from alembic import op

from madang._server.tables import all_tables

revision = "1"
down_revision = None


def upgrade() -> None:
    all_tables().create_all(op.get_bind())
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
