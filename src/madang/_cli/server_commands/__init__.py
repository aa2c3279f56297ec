"""The commands that need the server's libraries."""

from importlib import import_module

from madang._state.backends.extras import needing_extra

with needing_extra("server", "The server", "Extra not installed"):
    for name in ("alembic", "argon2", "fastapi", "jinja2", "python_multipart", "sqlalchemy", "uvicorn"):
        import_module(name)
