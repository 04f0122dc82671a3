-- With no-blob row images, large columns that an update left out keep their values, also when the key moves.
CREATE TABLE t (id INT PRIMARY KEY, n INT, body TEXT, photo BLOB);
INSERT INTO t VALUES (1,1,'one',X'01'),(2,2,'two',X'02'),(3,3,'three',X'03');
-- @changes
SET SESSION binlog_row_image=NOBLOB;
BEGIN;
UPDATE t SET n=10 WHERE id=1;
UPDATE t SET body='changed' WHERE id=1;
UPDATE t SET id=20 WHERE id=2;
DELETE FROM t WHERE id=3;
INSERT INTO t (id,n) VALUES (3,30);
COMMIT;
