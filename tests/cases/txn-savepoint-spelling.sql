-- Savepoint names compare as the server compares them. The temporary table makes the source log the ROLLBACK TO.
CREATE TABLE t (id INT PRIMARY KEY);
-- @changes
BEGIN; INSERT INTO t VALUES (1); SAVEPOINT Ab; INSERT INTO t VALUES (2); CREATE TEMPORARY TABLE x (a INT); ROLLBACK TO aB; COMMIT;
BEGIN; INSERT INTO t VALUES (3); SAVEPOINT `é`; INSERT INTO t VALUES (4); CREATE TEMPORARY TABLE y (a INT); ROLLBACK TO e; COMMIT;
