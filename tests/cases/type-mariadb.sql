-- MariaDB's own types, its JSON, and the hidden hash behind a long unique key replicate, also as keys and without one.
-- @only mariadb-10.11
CREATE TABLE t (id UUID PRIMARY KEY, v4 INET4, v6 INET6, j JSON, body TEXT, UNIQUE (body));
CREATE TABLE k (id UUID, v6 INET6);
-- @changes
INSERT INTO t VALUES ('123e4567-e89b-12d3-a456-426655440000','10.0.0.0','2001:db8::','{"a": 1}','one'),
  ('00000000-0000-0000-0000-000000000000','0.0.0.0','::',NULL,'two'),
  ('f47ac10b-58cc-4372-a567-0e02b2c3d479','255.255.255.255','::ffff:1.2.3.4','[]','three');
INSERT INTO k SELECT id, v6 FROM t;
ALTER TABLE t ADD n INT;
UPDATE t SET v4='192.0.2.0', v6='fe80::1:0', n=1;
UPDATE t SET body='four' WHERE body='one';
DELETE FROM t WHERE body='two';
UPDATE k SET v6='::1' WHERE v6='::';
DELETE FROM k WHERE v6='2001:db8::';
