-- A row without a key is found by its very document: with a long time in it, and beside others that print alike.
CREATE TABLE t (j JSON, n INT);
-- @changes
INSERT INTO t VALUES (JSON_ARRAY(TIME'838:59:59'), 1), (CAST(TIME'-100:00:00' AS JSON), 2);
UPDATE t SET n = n + 10;
DELETE FROM t WHERE n = 11;
INSERT INTO t (j) VALUES (JSON_ARRAY(1.5)), (JSON_ARRAY(1.5e0)), (CAST(1.5 AS JSON)), (CAST(1.5e0 AS JSON)),
  (JSON_OBJECT('a', DATE'2020-01-01')), (JSON_OBJECT('a', '2020-01-01')), ('null'), ('[]');
UPDATE t SET n = 3 WHERE JSON_TYPE(JSON_EXTRACT(j, '$[0]')) IN ('DOUBLE', 'NULL') OR j = JSON_ARRAY();
DELETE FROM t WHERE JSON_TYPE(JSON_EXTRACT(j, '$.a')) = 'STRING';
