-- DDL that fills a column uses the source session's locale.
CREATE TABLE t (id INT PRIMARY KEY, d DATE); INSERT INTO t VALUES (1,'2024-03-01');
-- @changes
SET lc_time_names='de_DE';
ALTER TABLE t ADD m VARCHAR(20) DEFAULT (MONTHNAME(d));
