-- A backslash or a quote in a generated column's literal means the same on the target.
CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), h VARCHAR(20) AS (REPLACE(s,'\\','/')) STORED, q VARCHAR(20) AS (CONCAT(s,'''\n')) STORED);
-- @changes
INSERT INTO t (id,s) VALUES (1,'a\\b');
