"""Each kiosk's own SQLite database: sales journal, price cache and taught examples."""
