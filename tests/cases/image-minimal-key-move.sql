-- Minimal and no-blob images work on a keyless table, and where a generated unique value moves between rows.
CREATE TABLE k (a INT, b BLOB);
CREATE TABLE g (id INT PRIMARY KEY, a INT, u INT AS (a+1) STORED UNIQUE, w TIMESTAMP(6) DEFAULT NOW(6) ON UPDATE NOW(6),
  x CHAR(36) DEFAULT (UUID()));
-- @changes
SET binlog_row_image=MINIMAL;
INSERT INTO k VALUES (1,'a'),(1,'b');
UPDATE k SET a=2 WHERE b='b';
INSERT INTO g (id,a) VALUES (1,1),(2,2);
UPDATE g SET a=3 WHERE id=1;
UPDATE g SET a=1 WHERE id=2;
SET binlog_row_image=NOBLOB;
UPDATE k SET a=3 WHERE b='a';
DELETE FROM k WHERE b='b';
