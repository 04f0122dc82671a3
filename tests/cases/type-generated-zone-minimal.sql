-- A minimal update leaves a column generated from a TIMESTAMP as it was, whichever zone the row was written in.
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, n INT, h INT AS (HOUR(at)) STORED);
-- @changes
SET time_zone = '+10:00';
INSERT INTO t (id, at) VALUES (1, '2020-01-02 01:00:00'), (2, '2020-01-02 02:00:00');
SET time_zone = '-03:00';
INSERT INTO t (id, at) VALUES (3, '2020-01-02 03:00:00');
-- Keeps the updates from merging with the inserts.
CREATE TABLE barrier (n INT);
SET binlog_row_image = MINIMAL;
UPDATE t SET n = 1;
CREATE TABLE second_barrier (n INT);
UPDATE t SET id = id + 10;
