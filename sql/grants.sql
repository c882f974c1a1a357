-- One role for each job, with no more than it needs. Run this as the server's administrator in
-- the shop's database, after `kiosk db init`:   mysql shop < grants.sql
--
-- It makes no account, because no password has a default. To make one:
--   CREATE USER 'till1'@'localhost' IDENTIFIED BY '...';   -- from another host, add REQUIRE SSL
--   GRANT shop_kiosk TO 'till1'@'localhost';
--   SET DEFAULT ROLE shop_kiosk FOR 'till1'@'localhost';   -- MySQL says TO in place of FOR

CREATE ROLE IF NOT EXISTS shop_kiosk, shop_office, shop_merchant;

-- A paired kiosk only reads prices.
GRANT SELECT ON alembic_version TO shop_kiosk, shop_office, shop_merchant;
GRANT SELECT ON products TO shop_kiosk;
GRANT SELECT ON revisions TO shop_kiosk;

-- The back office, or a lone kiosk that is its own. It cannot alter a sale or the price history.
GRANT SELECT, INSERT, UPDATE, DELETE ON products TO shop_office;
GRANT SELECT ON price_history TO shop_office, shop_merchant;
GRANT SELECT, UPDATE ON revisions TO shop_office, shop_merchant;
GRANT SELECT, INSERT ON sales TO shop_office;
GRANT SELECT, INSERT ON time_corrections TO shop_office;
GRANT SELECT, INSERT ON order_events TO shop_office;
GRANT SELECT, INSERT, UPDATE ON shop_settings TO shop_office, shop_merchant;
GRANT SELECT, INSERT, UPDATE ON rejected_sales TO shop_office;
GRANT SELECT, INSERT, UPDATE, DELETE ON hour_totals TO shop_office;
GRANT SELECT, INSERT, UPDATE, DELETE ON product_totals TO shop_office;
GRANT SELECT, INSERT, UPDATE, DELETE ON unpaid_totals TO shop_office;
GRANT SELECT, INSERT, UPDATE ON reviews TO shop_office;
GRANT SELECT, INSERT, UPDATE ON examples TO shop_office;
GRANT SELECT, INSERT, UPDATE, DELETE ON product_pictures TO shop_office, shop_merchant;
GRANT SELECT, INSERT, UPDATE ON kiosks TO shop_office;
GRANT SELECT, INSERT, DELETE ON tickets TO shop_office;
GRANT SELECT, INSERT, UPDATE, DELETE ON form_submissions TO shop_office;
GRANT SELECT, INSERT, UPDATE ON office_secrets TO shop_office;
GRANT SELECT, INSERT, UPDATE ON api_tokens TO shop_office;

-- The merchant edits products and reads sales, and sees no key or password.
GRANT SELECT, INSERT, UPDATE, DELETE ON products TO shop_merchant;
GRANT SELECT ON sales TO shop_merchant;
GRANT SELECT ON time_corrections TO shop_merchant;
GRANT SELECT ON order_events TO shop_merchant;
GRANT SELECT ON rejected_sales TO shop_merchant;
GRANT SELECT ON hour_totals TO shop_merchant;
GRANT SELECT ON product_totals TO shop_merchant;
GRANT SELECT ON unpaid_totals TO shop_merchant;
GRANT SELECT ON sales_by_day TO shop_merchant;
GRANT SELECT ON sales_by_hour TO shop_merchant;
GRANT SELECT ON sales_by_product TO shop_merchant;
