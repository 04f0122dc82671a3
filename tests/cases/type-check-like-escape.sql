-- A backslash in a CHECK's LIKE still escapes.
CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), CHECK (s LIKE 'sku\_%'));
-- @changes
INSERT INTO t VALUES (1,'sku_1');
