-- Transactions with tagged GTIDs are applied once, and the stream resumes from a position that holds tags.
CREATE TABLE t (n INT);
-- @changes
INSERT INTO t VALUES (1);
SET gtid_next='AUTOMATIC:night_job';
INSERT INTO t VALUES (2);
INSERT INTO t VALUES (3);
ALTER TABLE t ADD v INT;
SET gtid_next='AUTOMATIC';
INSERT INTO t VALUES (4,4);
