-- A stored column made from a TIMESTAMP holds what the source's session computed.
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED);
-- @changes
SET time_zone='+09:00';
INSERT INTO t (id,at) VALUES (1,'2024-03-01 02:00:00');
