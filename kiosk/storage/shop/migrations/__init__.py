"""Alembic migrations, which define the shop database's schema."""
