"""Services that synchronise prices, sales, health and examples with the shop database."""
