-- Rows from sessions in several zones share a batch, and each keeps the stored values that its own session computed.
CREATE TABLE t (id INT PRIMARY KEY, at TIMESTAMP(3) NULL, v INT, wall DATETIME(3) AS (at) STORED);
CREATE TABLE k (at TIMESTAMP NULL, day DATE AS (DATE(at)) STORED);
SET time_zone='+00:00';
INSERT INTO t (id,at) VALUES (1,'2020-01-01'),(2,'2020-01-02'),(3,NULL);
-- @changes
SET time_zone='+05:45';
UPDATE t SET at='2024-03-01 02:00:00.5' WHERE id<3;
INSERT INTO k (at) VALUES ('2024-03-01 02:00:00'),('2024-03-01 02:00:00');
SET time_zone='-08:00';
INSERT INTO t (id,at) VALUES (4,'2024-03-01 23:00:00'),(5,NULL);
INSERT INTO k (at) VALUES ('2024-03-01 23:00:00');
SET time_zone='+00:00';
INSERT INTO t (id,at) VALUES (6,'2024-03-01 23:00:00');
UPDATE t SET v=1;
DELETE FROM k ORDER BY at LIMIT 1;
