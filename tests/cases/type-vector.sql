-- VECTOR keeps its exact floats, and the text columns after it keep their character sets.
-- @only mysql-9.6
CREATE TABLE t (id INT PRIMARY KEY, v VECTOR(3), l VARCHAR(5) CHARSET latin1, m VARCHAR(5) CHARSET utf8mb4);
-- @changes
INSERT INTO t VALUES (1,STRING_TO_VECTOR('[0.1,-3.4e38,1e-30]'),'é','😀'),(2,NULL,'ü','水');
UPDATE t SET v=STRING_TO_VECTOR('[1,2]') WHERE id=2;
