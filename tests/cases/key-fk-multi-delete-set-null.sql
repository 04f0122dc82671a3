-- One statement deletes a parent and some keyless children, and the others are cleared.
CREATE TABLE p (id INT PRIMARY KEY);
CREATE TABLE k (p INT, v INT, FOREIGN KEY (p) REFERENCES p (id) ON DELETE SET NULL);
INSERT INTO p VALUES (1),(2); INSERT INTO k VALUES (1,0),(1,1),(2,0),(2,1);
-- @changes
DELETE p, k FROM k STRAIGHT_JOIN p ON k.p=p.id WHERE p.id=1 AND k.v=0;
DELETE p, k FROM p STRAIGHT_JOIN k ON k.p=p.id WHERE p.id=2 AND k.v=0;
