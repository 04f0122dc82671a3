-- A trigger present on both sides does not run a second time for replicated rows.
-- @may-refuse trigger
CREATE TABLE t (id INT PRIMARY KEY, n INT);
CREATE TABLE audit (id INT, n INT);
CREATE TRIGGER bump BEFORE INSERT ON t FOR EACH ROW SET NEW.n=NEW.n+1;
CREATE TRIGGER note AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id,NEW.n);
-- @changes
INSERT INTO t VALUES (1,10),(2,20);
UPDATE t SET n=50 WHERE id=2;
