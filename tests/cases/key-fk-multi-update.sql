-- One statement re-keys a parent and changes its children, keyed by that parent or by nothing.
CREATE TABLE p (id INT PRIMARY KEY, v INT);
CREATE TABLE c (id INT PRIMARY KEY, p INT, v INT, FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE);
CREATE TABLE k (p INT, v INT, FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE);
INSERT INTO p VALUES (1,0),(2,0),(3,0); INSERT INTO c VALUES (10,1,0),(20,2,0); INSERT INTO k VALUES (3,0);
-- @changes
UPDATE p STRAIGHT_JOIN c ON c.p=p.id SET p.id=p.id+10, c.v=7 WHERE p.id=1;
UPDATE c STRAIGHT_JOIN p ON c.p=p.id SET p.id=p.id+10, c.v=7 WHERE c.v=0;
UPDATE k STRAIGHT_JOIN p ON k.p=p.id SET p.id=p.id+10, k.v=7 WHERE k.v=0;
