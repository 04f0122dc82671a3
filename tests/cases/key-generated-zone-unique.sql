-- One row a local day stays one row a local day.
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED, UNIQUE (day));
-- @changes
SET time_zone='+09:00';
INSERT INTO t (id,at) VALUES (1,'2024-03-01 22:00:00'),(2,'2024-03-02 02:00:00');
