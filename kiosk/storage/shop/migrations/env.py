"""Alembic environment. `migrate.py` supplies a connection, or an output buffer in offline mode."""

from alembic import context

if context.is_offline_mode():
    context.configure(dialect_name="mysql", literal_binds=True)
else:
    context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
