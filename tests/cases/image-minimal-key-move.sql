-- Minimal images on a keyless table, a prefix key and a generated unique column.
CREATE TABLE k (a INT, b BLOB); CREATE TABLE g (id INT PRIMARY KEY, a INT, u INT AS (a+1) STORED UNIQUE, w TIMESTAMP(6) DEFAULT NOW(6) ON UPDATE NOW(6), x CHAR(36) DEFAULT (UUID()));
-- @changes
SET binlog_row_image=MINIMAL;
INSERT INTO k VALUES (1,'a'),(1,'b'); UPDATE k SET a=2 WHERE b='b'; INSERT INTO g (id,a) VALUES (1,1),(2,2); UPDATE g SET a=3 WHERE id=1; UPDATE g SET a=1 WHERE id=2; REPLACE INTO g (id,a) VALUES (5,1);
CREATE TABLE r (id INT PRIMARY KEY, a INT DEFAULT 5, b INT); INSERT INTO r VALUES (1,1,1); REPLACE INTO r (id,b) VALUES (1,2);
SET binlog_row_image=NOBLOB; UPDATE k SET a=3 WHERE b='a'; DELETE FROM k WHERE b='b';
