"""Alembic's entry point. `project_file.upgrade` supplies the connection and the transaction."""

from alembic import context

from fewshot_studio.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
