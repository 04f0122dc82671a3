CREATE DATABASE sales;
USE sales;

-- Runs a statement on a range of shards, with {shard} for the table and {n} for its number.
DELIMITER //
CREATE PROCEDURE each_shard(n INT, last_n INT, template TEXT)
WHILE n <= last_n DO
    SET @statement = REPLACE(REPLACE(template, '{shard}', CONCAT('order_', LPAD(n, 3, '0'))), '{n}', n);
    PREPARE statement FROM @statement;
    EXECUTE statement;
    SET n = n + 1;
END WHILE//
DELIMITER ;

CALL each_shard(0, 127, 'CREATE TABLE {shard} (id INT PRIMARY KEY, total DECIMAL(8,2) NOT NULL, note VARCHAR(20), fax VARCHAR(20) NOT NULL)');
