-- On every server, a table made by CREATE ... SELECT or LIKE gets its shape and its rows once.
CREATE TABLE src (id INT PRIMARY KEY, v VARCHAR(10) CHARSET latin1, at TIMESTAMP NULL);
INSERT INTO src VALUES (1,'à',NULL),(2,'b',NULL);
-- @changes
CREATE TABLE twin LIKE src;
INSERT INTO twin SELECT * FROM src;
CREATE TABLE picked (PRIMARY KEY (id)) SELECT id, v, UUID() AS tag FROM src;
UPDATE picked SET v='changed' WHERE id=2;
CREATE TABLE loose AS SELECT v FROM src;
CREATE TABLE bare AS SELECT * FROM src WHERE FALSE;
INSERT INTO loose VALUES ('b');
