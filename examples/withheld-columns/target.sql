CREATE DATABASE club;
CREATE TABLE club.members (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL, city VARCHAR(20));
CREATE TABLE club.audit_log (
    id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY,
    source_database VARCHAR(64) NOT NULL,
    source_table VARCHAR(64) NOT NULL,
    kind VARCHAR(16) NOT NULL,
    origin VARCHAR(16) NOT NULL,
    position VARCHAR(600),
    gtid VARCHAR(128),
    committed_at DATETIME(6),
    row_key JSON,
    before_row JSON,
    after_row JSON,
    changed JSON NOT NULL
) CHARACTER SET utf8mb4;
