CREATE DATABASE gallery;

CREATE TABLE gallery.product (
  id INT PRIMARY KEY,
  name VARCHAR(100) NOT NULL,
  image_path VARCHAR(200),
  image_version INT
);
