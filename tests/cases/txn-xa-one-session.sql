-- XA transactions that one session prepares and then ends apply once or not at all, on servers that cannot detach them too.
CREATE TABLE t (n INT);
-- @changes
XA START 'kept';
INSERT INTO t VALUES (1);
XA END 'kept';
XA PREPARE 'kept';
XA COMMIT 'kept';
XA START 'undone';
INSERT INTO t VALUES (2);
XA END 'undone';
XA PREPARE 'undone';
XA ROLLBACK 'undone';
INSERT INTO t VALUES (3);
