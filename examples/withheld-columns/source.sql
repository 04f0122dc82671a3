CREATE DATABASE club;
CREATE TABLE club.members (
    id INT PRIMARY KEY,
    name VARCHAR(40) NOT NULL,
    id_number CHAR(18) NOT NULL UNIQUE,
    phone VARCHAR(20),
    city VARCHAR(20)
);
