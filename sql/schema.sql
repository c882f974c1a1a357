-- The shop database, for MySQL 8 and MariaDB. `kiosk db init` creates the same thing.
-- Generated from the migrations by `kiosk db schema`; do not edit.

CREATE TABLE alembic_version (
    version_num VARCHAR(32) NOT NULL,
    CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);

-- Running upgrade  -> 1

CREATE TABLE IF NOT EXISTS products (
  plu VARCHAR(16) COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  name VARCHAR(100) NOT NULL,
  name_zh VARCHAR(100),
  kind VARCHAR(40),
  unit VARCHAR(8) NOT NULL DEFAULT 'kg',
  unit_price DECIMAL(12, 4) NOT NULL,
  tare_g DECIMAL(8, 3) NOT NULL DEFAULT 0,
  active BOOLEAN NOT NULL DEFAULT 1,
  offer_price DECIMAL(12, 4),
  offer_from DATE,
  offer_until DATE,
  CONSTRAINT price_is_above_zero CHECK (unit_price > 0 AND unit_price < 100000000),
  CONSTRAINT offer_is_above_zero CHECK (offer_price > 0 AND offer_price < 100000000),
  CONSTRAINT tare_is_not_negative CHECK (tare_g >= 0 AND tare_g < 100000),
  CONSTRAINT unit_is_known CHECK (LOWER(unit) IN ('kg', '100g', 'lb', 'jin', 'each')),
  CONSTRAINT names_fit CHECK (CHAR_LENGTH(name) <= 100 AND CHAR_LENGTH(name_zh) <= 100)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS price_history (
  number BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  changed_at DATETIME(6) NOT NULL,
  changed_by VARCHAR(300) NOT NULL,
  action VARCHAR(8) NOT NULL,
  old_unit_price DECIMAL(12, 4),
  plu VARCHAR(16) COLLATE utf8mb4_bin NOT NULL,
  name VARCHAR(100) NOT NULL,
  name_zh VARCHAR(100),
  kind VARCHAR(40),
  unit VARCHAR(8) NOT NULL,
  unit_price DECIMAL(12, 4) NOT NULL,
  tare_g DECIMAL(8, 3) NOT NULL,
  active BOOLEAN NOT NULL,
  offer_price DECIMAL(12, 4),
  offer_from DATE,
  offer_until DATE,
  INDEX price_history_lookup (plu)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS revisions (
  id INT NOT NULL PRIMARY KEY,
  prices VARCHAR(36) NOT NULL,
  examples BIGINT NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS sales (
  number BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL UNIQUE,
  kiosk VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  sequence BIGINT NOT NULL,
  sold_at DATETIME(6) NOT NULL,
  day DATE NOT NULL,
  hour SMALLINT NOT NULL,
  plu VARCHAR(16) COLLATE utf8mb4_bin NOT NULL,
  name VARCHAR(200) NOT NULL,
  unit VARCHAR(8) NOT NULL,
  unit_price_minor BIGINT NOT NULL,
  net_g DECIMAL(16, 8) NOT NULL,
  tare_g DECIMAL(16, 8) NOT NULL,
  count INT NOT NULL,
  total_minor BIGINT NOT NULL,
  currency CHAR(3) NOT NULL,
  on_offer BOOLEAN NOT NULL,
  model VARCHAR(128) NOT NULL,
  flag VARCHAR(500),
  voids VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin,
  sent_by VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  digest CHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  INDEX sales_lookup (day)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS rejected_sales (
  digest CHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  sale_id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin,
  sent_by VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  received_at DATETIME(6) NOT NULL,
  reason VARCHAR(500) NOT NULL,
  record MEDIUMTEXT NOT NULL,
  dismissed BOOLEAN NOT NULL DEFAULT 0,
  INDEX rejected_sales_lookup (sale_id)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS hour_totals (
  day DATE NOT NULL,
  hour SMALLINT NOT NULL,
  currency CHAR(3) NOT NULL,
  items BIGINT NOT NULL,
  pieces BIGINT NOT NULL,
  net_mg BIGINT NOT NULL,
  total_minor BIGINT NOT NULL,
  minor_per_major INT NOT NULL,
  PRIMARY KEY (day, hour, currency)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS product_totals (
  day DATE NOT NULL,
  plu VARCHAR(16) COLLATE utf8mb4_bin NOT NULL,
  currency CHAR(3) NOT NULL,
  name VARCHAR(200) NOT NULL,
  items BIGINT NOT NULL,
  pieces BIGINT NOT NULL,
  net_mg BIGINT NOT NULL,
  total_minor BIGINT NOT NULL,
  minor_per_major INT NOT NULL,
  PRIMARY KEY (day, plu, currency)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS reviews (
  sale_id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  sold_at DATETIME(6) NOT NULL,
  outcome VARCHAR(10),
  INDEX reviews_lookup (outcome, sold_at)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS examples (
  id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  revision BIGINT NOT NULL UNIQUE,
  plu VARCHAR(16) COLLATE utf8mb4_bin NOT NULL,
  origin VARCHAR(10) NOT NULL,
  approval VARCHAR(10) NOT NULL,
  taught_at DATETIME(6) NOT NULL,
  sale_id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin,
  jpeg MEDIUMBLOB,
  INDEX examples_lookup (sale_id)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS kiosks (
  id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  name VARCHAR(100) NOT NULL,
  key_digest CHAR(64) CHARACTER SET ascii COLLATE ascii_bin,
  revoked BOOLEAN NOT NULL DEFAULT 0,
  seen_at DATETIME(6),
  health TEXT
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS tickets (
  digest CHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  purpose VARCHAR(10) NOT NULL,
  expires_at DATETIME(6) NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS office_secrets (
  name VARCHAR(20) NOT NULL PRIMARY KEY,
  value TEXT NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

INSERT IGNORE INTO revisions (id, prices, examples) VALUES (1, UUID(), 0);

DROP TRIGGER IF EXISTS product_added;

CREATE TRIGGER product_added AFTER INSERT ON products FOR EACH ROW
INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,
  plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from, offer_until)
SELECT UTC_TIMESTAMP(6), USER(), 'added', NULL,
  NEW.plu, NEW.name, NEW.name_zh, NEW.kind, NEW.unit, NEW.unit_price, NEW.tare_g, NEW.active, NEW.offer_price, NEW.offer_from, NEW.offer_until;

DROP TRIGGER IF EXISTS product_changed;

CREATE TRIGGER product_changed AFTER UPDATE ON products FOR EACH ROW
INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,
  plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from, offer_until)
SELECT UTC_TIMESTAMP(6), USER(), 'changed', OLD.unit_price,
  NEW.plu, NEW.name, NEW.name_zh, NEW.kind, NEW.unit, NEW.unit_price, NEW.tare_g, NEW.active, NEW.offer_price, NEW.offer_from, NEW.offer_until FROM DUAL
WHERE NOT (CAST(OLD.plu AS BINARY) <=> CAST(NEW.plu AS BINARY)
  AND CAST(OLD.name AS BINARY) <=> CAST(NEW.name AS BINARY)
  AND CAST(OLD.name_zh AS BINARY) <=> CAST(NEW.name_zh AS BINARY)
  AND CAST(OLD.kind AS BINARY) <=> CAST(NEW.kind AS BINARY)
  AND CAST(OLD.unit AS BINARY) <=> CAST(NEW.unit AS BINARY)
  AND CAST(OLD.unit_price AS BINARY) <=> CAST(NEW.unit_price AS BINARY)
  AND CAST(OLD.tare_g AS BINARY) <=> CAST(NEW.tare_g AS BINARY)
  AND CAST(OLD.active AS BINARY) <=> CAST(NEW.active AS BINARY)
  AND CAST(OLD.offer_price AS BINARY) <=> CAST(NEW.offer_price AS BINARY)
  AND CAST(OLD.offer_from AS BINARY) <=> CAST(NEW.offer_from AS BINARY)
  AND CAST(OLD.offer_until AS BINARY) <=> CAST(NEW.offer_until AS BINARY));

DROP TRIGGER IF EXISTS product_removed;

CREATE TRIGGER product_removed AFTER DELETE ON products FOR EACH ROW
INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,
  plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from, offer_until)
SELECT UTC_TIMESTAMP(6), USER(), 'removed', OLD.unit_price,
  OLD.plu, OLD.name, OLD.name_zh, OLD.kind, OLD.unit, OLD.unit_price, OLD.tare_g, OLD.active, OLD.offer_price, OLD.offer_from, OLD.offer_until;

DROP TRIGGER IF EXISTS prices_revised;

CREATE TRIGGER prices_revised AFTER INSERT ON price_history FOR EACH ROW
UPDATE revisions SET prices = UUID() WHERE id = 1;

DROP VIEW IF EXISTS sales_by_day;

CREATE VIEW sales_by_day AS
SELECT day, currency, SUM(items) AS items, SUM(pieces) AS pieces,
  ROUND(SUM(net_mg) / 1000000.0, 3) AS kilograms,
  ROUND(SUM(total_minor) * 1.0 / MAX(minor_per_major), 3) AS takings
FROM hour_totals GROUP BY day, currency;

DROP VIEW IF EXISTS sales_by_hour;

CREATE VIEW sales_by_hour AS
SELECT day, hour, currency, SUM(items) AS items, SUM(pieces) AS pieces,
  ROUND(SUM(net_mg) / 1000000.0, 3) AS kilograms,
  ROUND(SUM(total_minor) * 1.0 / MAX(minor_per_major), 3) AS takings
FROM hour_totals GROUP BY day, hour, currency;

DROP VIEW IF EXISTS sales_by_product;

CREATE VIEW sales_by_product AS
SELECT day, plu, MAX(name) AS name, currency, SUM(items) AS items, SUM(pieces) AS pieces,
  ROUND(SUM(net_mg) / 1000000.0, 3) AS kilograms,
  ROUND(SUM(total_minor) * 1.0 / MAX(minor_per_major), 3) AS takings
FROM product_totals GROUP BY day, plu, currency;

INSERT INTO alembic_version (version_num) VALUES ('1');

-- Running upgrade 1 -> 2

CREATE TABLE IF NOT EXISTS shop_settings (
  name VARCHAR(40) NOT NULL PRIMARY KEY,
  value VARCHAR(200)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS time_corrections (
  id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  kiosk VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  sequence BIGINT NOT NULL,
  corrects VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  uptime_ms BIGINT NOT NULL,
  sold_at DATETIME(6) NOT NULL,
  day DATE NOT NULL,
  hour SMALLINT NOT NULL,
  INDEX time_corrections_origin (kiosk, sequence, id),
  INDEX time_corrections_sale (corrects),
  INDEX time_corrections_day (day)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

ALTER TABLE sales ADD COLUMN time_in_doubt BOOLEAN NOT NULL DEFAULT 0,
  ADD INDEX sales_origin (kiosk, sequence, id),
  ADD INDEX sales_voids (voids),
  ADD INDEX sales_doubt (time_in_doubt, day);

UPDATE alembic_version SET version_num='2' WHERE alembic_version.version_num = '1';

-- Running upgrade 2 -> 3

ALTER TABLE revisions ADD COLUMN currency CHAR(3);

UPDATE revisions SET currency = (
  SELECT currency FROM sales WHERE voids IS NULL ORDER BY number DESC LIMIT 1
) WHERE currency IS NULL;

ALTER TABLE examples ADD COLUMN product TEXT;

DROP TRIGGER IF EXISTS unit_changed;

CREATE TRIGGER unit_changed BEFORE UPDATE ON products FOR EACH ROW
SET NEW.offer_price = IF(
  LOWER(TRIM(NEW.unit)) <> LOWER(TRIM(OLD.unit)) AND NEW.offer_price = OLD.offer_price,
  NULL, NEW.offer_price);

UPDATE alembic_version SET version_num='3' WHERE alembic_version.version_num = '2';

-- Running upgrade 3 -> 4

ALTER TABLE price_history
  MODIFY offer_from VARCHAR(26),
  MODIFY offer_until VARCHAR(26),
  ADD COLUMN name_en VARCHAR(100),
  ADD COLUMN name_de VARCHAR(100),
  ADD COLUMN name_es VARCHAR(100),
  ADD COLUMN name_fr VARCHAR(100),
  ADD COLUMN name_pt VARCHAR(100),
  ADD COLUMN multi_buy VARCHAR(40),
  ADD COLUMN markdown_percent INT,
  ADD COLUMN markdown_day DATE,
  ADD COLUMN category VARCHAR(40),
  ADD COLUMN origin VARCHAR(60),
  ADD COLUMN quality_class VARCHAR(20),
  ADD COLUMN vat_rate DECIMAL(6, 3),
  ADD COLUMN shelf_life_days INT,
  ADD COLUMN cost_price DECIMAL(12, 4);

ALTER TABLE products
  MODIFY offer_from VARCHAR(26),
  MODIFY offer_until VARCHAR(26),
  ADD COLUMN name_en VARCHAR(100),
  ADD COLUMN name_de VARCHAR(100),
  ADD COLUMN name_es VARCHAR(100),
  ADD COLUMN name_fr VARCHAR(100),
  ADD COLUMN name_pt VARCHAR(100),
  ADD COLUMN multi_buy VARCHAR(40),
  ADD COLUMN markdown_percent INT,
  ADD COLUMN markdown_day DATE,
  ADD COLUMN category VARCHAR(40),
  ADD COLUMN origin VARCHAR(60),
  ADD COLUMN quality_class VARCHAR(20),
  ADD COLUMN vat_rate DECIMAL(6, 3),
  ADD COLUMN shelf_life_days INT,
  ADD COLUMN cost_price DECIMAL(12, 4),
  DROP CONSTRAINT unit_is_known,
  ADD CONSTRAINT unit_is_supported CHECK (LOWER(unit) IN (
    'kg', '100g', 'lb', 'oz', 'jin', 'each', 'bunch', 'head', 'punnet', 'box', 'bag', 'pack',
    'tray', 'sack', 'bottle', 'jar', 'net', 'pot', 'tub', 'carton', 'crate', 'basket', 'bowl',
    'bundle', 'bulb', 'stalk', 'loaf', 'tin', 'pint', 'dozen')),
  ADD CONSTRAINT markdown_is_a_percentage CHECK (markdown_percent BETWEEN 1 AND 99),
  ADD CONSTRAINT vat_is_a_percentage CHECK (vat_rate >= 0 AND vat_rate < 100),
  ADD CONSTRAINT shelf_life_is_in_days CHECK (shelf_life_days BETWEEN 1 AND 9999),
  ADD CONSTRAINT cost_is_not_negative CHECK (cost_price >= 0 AND cost_price < 100000000),
  ADD CONSTRAINT multi_buy_is_count_for_price CHECK (multi_buy REGEXP '^[0-9]+ for [0-9]+([.][0-9]+)?$'),
  ADD CONSTRAINT offer_from_is_a_date CHECK (
    offer_from IS NULL OR CAST(offer_from AS DATETIME) IS NOT NULL),
  ADD CONSTRAINT offer_until_is_a_date CHECK (
    offer_until IS NULL OR CAST(offer_until AS DATETIME) IS NOT NULL);

DROP TRIGGER IF EXISTS product_added;

CREATE TRIGGER product_added AFTER INSERT ON products FOR EACH ROW
INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,
  plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from, offer_until, name_en, name_de, name_es, name_fr, name_pt, multi_buy, markdown_percent, markdown_day, category, origin, quality_class, vat_rate, shelf_life_days, cost_price)
SELECT UTC_TIMESTAMP(6), USER(), 'added', NULL,
  NEW.plu, NEW.name, NEW.name_zh, NEW.kind, NEW.unit, NEW.unit_price, NEW.tare_g, NEW.active, NEW.offer_price, NEW.offer_from, NEW.offer_until, NEW.name_en, NEW.name_de, NEW.name_es, NEW.name_fr, NEW.name_pt, NEW.multi_buy, NEW.markdown_percent, NEW.markdown_day, NEW.category, NEW.origin, NEW.quality_class, NEW.vat_rate, NEW.shelf_life_days, NEW.cost_price;

DROP TRIGGER IF EXISTS product_changed;

CREATE TRIGGER product_changed AFTER UPDATE ON products FOR EACH ROW
INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,
  plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from, offer_until, name_en, name_de, name_es, name_fr, name_pt, multi_buy, markdown_percent, markdown_day, category, origin, quality_class, vat_rate, shelf_life_days, cost_price)
SELECT UTC_TIMESTAMP(6), USER(), 'changed', OLD.unit_price,
  NEW.plu, NEW.name, NEW.name_zh, NEW.kind, NEW.unit, NEW.unit_price, NEW.tare_g, NEW.active, NEW.offer_price, NEW.offer_from, NEW.offer_until, NEW.name_en, NEW.name_de, NEW.name_es, NEW.name_fr, NEW.name_pt, NEW.multi_buy, NEW.markdown_percent, NEW.markdown_day, NEW.category, NEW.origin, NEW.quality_class, NEW.vat_rate, NEW.shelf_life_days, NEW.cost_price FROM DUAL
WHERE NOT (CAST(OLD.plu AS BINARY) <=> CAST(NEW.plu AS BINARY)
  AND CAST(OLD.name AS BINARY) <=> CAST(NEW.name AS BINARY)
  AND CAST(OLD.name_zh AS BINARY) <=> CAST(NEW.name_zh AS BINARY)
  AND CAST(OLD.kind AS BINARY) <=> CAST(NEW.kind AS BINARY)
  AND CAST(OLD.unit AS BINARY) <=> CAST(NEW.unit AS BINARY)
  AND CAST(OLD.unit_price AS BINARY) <=> CAST(NEW.unit_price AS BINARY)
  AND CAST(OLD.tare_g AS BINARY) <=> CAST(NEW.tare_g AS BINARY)
  AND CAST(OLD.active AS BINARY) <=> CAST(NEW.active AS BINARY)
  AND CAST(OLD.offer_price AS BINARY) <=> CAST(NEW.offer_price AS BINARY)
  AND CAST(OLD.offer_from AS BINARY) <=> CAST(NEW.offer_from AS BINARY)
  AND CAST(OLD.offer_until AS BINARY) <=> CAST(NEW.offer_until AS BINARY)
  AND CAST(OLD.name_en AS BINARY) <=> CAST(NEW.name_en AS BINARY)
  AND CAST(OLD.name_de AS BINARY) <=> CAST(NEW.name_de AS BINARY)
  AND CAST(OLD.name_es AS BINARY) <=> CAST(NEW.name_es AS BINARY)
  AND CAST(OLD.name_fr AS BINARY) <=> CAST(NEW.name_fr AS BINARY)
  AND CAST(OLD.name_pt AS BINARY) <=> CAST(NEW.name_pt AS BINARY)
  AND CAST(OLD.multi_buy AS BINARY) <=> CAST(NEW.multi_buy AS BINARY)
  AND CAST(OLD.markdown_percent AS BINARY) <=> CAST(NEW.markdown_percent AS BINARY)
  AND CAST(OLD.markdown_day AS BINARY) <=> CAST(NEW.markdown_day AS BINARY)
  AND CAST(OLD.category AS BINARY) <=> CAST(NEW.category AS BINARY)
  AND CAST(OLD.origin AS BINARY) <=> CAST(NEW.origin AS BINARY)
  AND CAST(OLD.quality_class AS BINARY) <=> CAST(NEW.quality_class AS BINARY)
  AND CAST(OLD.vat_rate AS BINARY) <=> CAST(NEW.vat_rate AS BINARY)
  AND CAST(OLD.shelf_life_days AS BINARY) <=> CAST(NEW.shelf_life_days AS BINARY)
  AND CAST(OLD.cost_price AS BINARY) <=> CAST(NEW.cost_price AS BINARY));

DROP TRIGGER IF EXISTS product_removed;

CREATE TRIGGER product_removed AFTER DELETE ON products FOR EACH ROW
INSERT INTO price_history (changed_at, changed_by, action, old_unit_price,
  plu, name, name_zh, kind, unit, unit_price, tare_g, active, offer_price, offer_from, offer_until, name_en, name_de, name_es, name_fr, name_pt, multi_buy, markdown_percent, markdown_day, category, origin, quality_class, vat_rate, shelf_life_days, cost_price)
SELECT UTC_TIMESTAMP(6), USER(), 'removed', OLD.unit_price,
  OLD.plu, OLD.name, OLD.name_zh, OLD.kind, OLD.unit, OLD.unit_price, OLD.tare_g, OLD.active, OLD.offer_price, OLD.offer_from, OLD.offer_until, OLD.name_en, OLD.name_de, OLD.name_es, OLD.name_fr, OLD.name_pt, OLD.multi_buy, OLD.markdown_percent, OLD.markdown_day, OLD.category, OLD.origin, OLD.quality_class, OLD.vat_rate, OLD.shelf_life_days, OLD.cost_price;

DROP TRIGGER IF EXISTS prices_revised;

CREATE TRIGGER prices_revised AFTER INSERT ON price_history FOR EACH ROW
UPDATE revisions SET prices = UUID() WHERE id = 1;

DROP TRIGGER IF EXISTS multi_buy_unit_changed;

CREATE TRIGGER multi_buy_unit_changed BEFORE UPDATE ON products FOR EACH ROW
SET NEW.multi_buy = IF(
  LOWER(TRIM(NEW.unit)) <> LOWER(TRIM(OLD.unit)) AND NEW.multi_buy = OLD.multi_buy,
  NULL, NEW.multi_buy);

UPDATE alembic_version SET version_num='4' WHERE alembic_version.version_num = '3';

-- Running upgrade 4 -> 5

CREATE TABLE IF NOT EXISTS unpaid_totals (
  day DATE NOT NULL,
  currency CHAR(3) NOT NULL,
  items BIGINT NOT NULL,
  pieces BIGINT NOT NULL,
  net_mg BIGINT NOT NULL,
  total_minor BIGINT NOT NULL,
  minor_per_major INT NOT NULL,
  PRIMARY KEY (day, currency)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

CREATE TABLE IF NOT EXISTS order_events (
  id VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  kiosk VARCHAR(36) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  sequence BIGINT NOT NULL,
  order_code CHAR(12) CHARACTER SET ascii COLLATE ascii_bin NOT NULL,
  status VARCHAR(10) NOT NULL,
  method VARCHAR(10),
  amount_minor BIGINT NOT NULL,
  tendered_minor BIGINT,
  occurred_at DATETIME(6) NOT NULL,
  day DATE NOT NULL,
  INDEX order_events_origin (kiosk, sequence, id),
  INDEX order_events_order (order_code, status, method),
  INDEX order_events_status (status, day)
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

ALTER TABLE sales
  ADD COLUMN order_code CHAR(12) CHARACTER SET ascii COLLATE ascii_bin,
  ADD COLUMN saving_minor BIGINT NOT NULL DEFAULT 0,
  ADD COLUMN vat_rate DECIMAL(6, 3),
  ADD COLUMN multi_buy_count INT,
  ADD COLUMN multi_buy_price_minor BIGINT,
  ADD INDEX sales_order (order_code),
  ADD INDEX sales_barcode (plu, total_minor, net_g);

UPDATE alembic_version SET version_num='5' WHERE alembic_version.version_num = '4';

-- Running upgrade 5 -> 6

CREATE TABLE IF NOT EXISTS form_submissions (
  digest CHAR(64) NOT NULL PRIMARY KEY,
  expires_at DATETIME(6) NOT NULL,
  attempt CHAR(32) NOT NULL,
  response MEDIUMBLOB
) ENGINE=InnoDB DEFAULT CHARSET=ascii;

UPDATE alembic_version SET version_num='6' WHERE alembic_version.version_num = '5';

-- Running upgrade 6 -> 7

CREATE TABLE IF NOT EXISTS product_pictures (
  plu VARCHAR(16) COLLATE utf8mb4_bin NOT NULL PRIMARY KEY,
  name TEXT NOT NULL,
  digest CHAR(32) NOT NULL,
  jpeg BLOB NOT NULL
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

UPDATE alembic_version SET version_num='7' WHERE alembic_version.version_num = '6';

-- Running upgrade 7 -> 8

CREATE TABLE IF NOT EXISTS api_tokens (
  digest CHAR(64) CHARACTER SET ascii COLLATE ascii_bin NOT NULL PRIMARY KEY,
  name VARCHAR(60) NOT NULL,
  access VARCHAR(10) NOT NULL,
  created_at DATETIME(6) NOT NULL,
  used_at DATETIME(6),
  revoked BOOLEAN NOT NULL DEFAULT 0
) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_unicode_ci;

ALTER TABLE sales ADD COLUMN received_at DATETIME(6);

UPDATE alembic_version SET version_num='8' WHERE alembic_version.version_num = '7';
