"""The shop database, shared by all kiosks: MySQL, MariaDB or SQLite through SQLAlchemy."""
