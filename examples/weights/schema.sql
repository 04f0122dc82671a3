CREATE DATABASE catalog;
CREATE TABLE catalog.product (id INT PRIMARY KEY, name VARCHAR(40) NOT NULL);
CREATE TABLE catalog.product_detail (product_id INT PRIMARY KEY, description TEXT NOT NULL);
