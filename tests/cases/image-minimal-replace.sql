-- With minimal images, a REPLACE resets the columns that it does not name. MariaDB leaves that out of its binlog.
-- @only mysql
CREATE TABLE r (id INT PRIMARY KEY, u INT UNIQUE, a INT DEFAULT 5, b INT);
INSERT INTO r VALUES (1,1,1,1),(2,2,2,2);
-- @changes
SET binlog_row_image=MINIMAL;
REPLACE INTO r (id,b) VALUES (1,2);
REPLACE INTO r (id,u) VALUES (5,2);
