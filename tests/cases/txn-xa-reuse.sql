-- One xid used over and over, in one phase and two, with savepoints and cascades.
CREATE TABLE t (id INT PRIMARY KEY, v INT);
-- @changes
XA START 'a'; INSERT INTO t VALUES (1,1); XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';
XA START 'a'; UPDATE t SET v=2; XA END 'a'; XA PREPARE 'a'; XA ROLLBACK 'a';
XA START 'a'; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';
XA START 0x00ff,'b',7; SAVEPOINT s; INSERT INTO t VALUES (2,2); XA END 0x00ff,'b',7; XA PREPARE 0x00ff,'b',7; CREATE TABLE z (a INT); XA COMMIT 0x00ff,'b',7;
XA START 'a'; INSERT INTO t VALUES (3,3); XA END 'a'; XA COMMIT 'a' ONE PHASE;
