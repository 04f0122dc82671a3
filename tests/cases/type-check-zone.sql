-- A CHECK that held in the source's zone does not refuse the row.
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, due DATETIME, CHECK (at >= due));
-- @changes
SET time_zone='+09:00';
INSERT INTO t VALUES (1,'2024-03-01 02:00:00','2024-03-01 01:00:00');
