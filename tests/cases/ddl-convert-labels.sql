-- ENUM and SET members keep their numbers when CONVERT TO gives their labels a character set that cannot spell them.
CREATE TABLE t (id INT PRIMARY KEY, e ENUM('a', 'é中'), s SET('a', 'é中')) CHARSET utf8mb4;
-- @changes
ALTER TABLE t CONVERT TO CHARSET greek;
INSERT INTO t VALUES (1, 2, 3);
