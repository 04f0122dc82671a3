CREATE DATABASE trade;
CREATE TABLE trade.orders (id INT PRIMARY KEY, country CHAR(2), total DECIMAL(8, 2) NOT NULL);
