-- Changes to a MyISAM table arrive, including those that a rollback left behind.
CREATE TABLE m (id INT PRIMARY KEY, v INT) ENGINE=MyISAM;
CREATE TABLE t (id INT PRIMARY KEY);
-- @changes
INSERT INTO m VALUES (1,1),(2,2);
BEGIN;
INSERT INTO m VALUES (3,3);
INSERT INTO t VALUES (1);
ROLLBACK;
UPDATE m SET v=20 WHERE id=2;
DELETE FROM m WHERE id=1;
INSERT INTO t VALUES (2);
