-- DDL on a temporary table leaves the real table of that name alone, and a routine that uses one can still change a real table.
CREATE TABLE t (id INT PRIMARY KEY);
CREATE TABLE u (id INT PRIMARY KEY);
-- @changes
INSERT INTO t VALUES (1);
INSERT INTO u VALUES (1);
DELIMITER //
CREATE PROCEDURE refill() BEGIN
  CREATE TEMPORARY TABLE staged SELECT 2 AS id;
  TRUNCATE u;
  INSERT INTO u SELECT id FROM staged;
  ALTER TABLE u ADD v INT;
  DROP TEMPORARY TABLE staged;
END //
DELIMITER ;
CALL refill();
SET SESSION binlog_format = STATEMENT;
CREATE TEMPORARY TABLE t (other INT);
TRUNCATE t;
ALTER TABLE t ADD more INT;
CREATE INDEX by_other ON t (other);
DROP INDEX by_other ON t;
ALTER TABLE t RENAME u;
TRUNCATE u;
ALTER TABLE t ADD v INT DEFAULT 3;
DROP TEMPORARY TABLE u;
