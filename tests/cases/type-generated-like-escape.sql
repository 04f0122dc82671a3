-- A backslash in a generated column's LIKE still escapes.
CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(20), g INT AS (s LIKE 'a\_%') STORED);
-- @changes
CREATE TABLE u (id INT PRIMARY KEY, s VARCHAR(20), g INT AS (s LIKE 'a\_%') STORED, h VARCHAR(20) AS (REPLACE(s,'\\','/')) STORED);
INSERT INTO t (id,s) VALUES (1,'a_b'),(2,'axb');
INSERT INTO u (id,s) VALUES (1,'a_b'),(2,'a\\b');
