-- Rows can differ, and an update can change, in nothing but a column generated from a TIMESTAMP.
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, n INT, h INT AS (HOUR(at)) STORED);
CREATE TABLE keyless (at TIMESTAMP NULL, h INT AS (HOUR(at)) STORED);
-- @changes
SET time_zone = '+10:00';
INSERT INTO t (id, at, n) VALUES (1, '2020-01-02 01:00:00', 0), (2, '2020-01-02 02:00:00', 0);
INSERT INTO keyless (at) VALUES (FROM_UNIXTIME(86400));
-- Keeps the updates from merging with the inserts.
CREATE TABLE barrier (n INT);
SET time_zone = '-03:00';
UPDATE t SET n = 1;
UPDATE t SET n = 0;
INSERT INTO keyless (at) VALUES (FROM_UNIXTIME(86400));
DELETE FROM keyless WHERE h = 21;
