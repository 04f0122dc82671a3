-- A pt-online-schema-change style migration (shadow table, triggers, copy, atomic rename) ends with the new shape and all rows.
CREATE TABLE item (id INT PRIMARY KEY, v INT);
INSERT INTO item VALUES (1,1),(2,2),(3,3);
-- @changes
CREATE TABLE `_item_new` (id INT PRIMARY KEY, v INT);
ALTER TABLE `_item_new` ADD note VARCHAR(5) DEFAULT 'n' AFTER id;
CREATE TRIGGER pt_osc_item_del AFTER DELETE ON item FOR EACH ROW DELETE IGNORE FROM `_item_new` WHERE id <=> OLD.id;
CREATE TRIGGER pt_osc_item_upd AFTER UPDATE ON item FOR EACH ROW REPLACE INTO `_item_new` (id,v) VALUES (NEW.id,NEW.v);
UPDATE item SET v=20 WHERE id=2;
INSERT LOW_PRIORITY IGNORE INTO `_item_new` (id,v) SELECT id,v FROM item LOCK IN SHARE MODE;
DELETE FROM item WHERE id=3;
ANALYZE TABLE `_item_new`;
RENAME TABLE item TO `_item_old`, `_item_new` TO item;
DROP TABLE IF EXISTS `_item_old`;
DROP TRIGGER IF EXISTS pt_osc_item_del;
INSERT INTO item VALUES (4,'after',4);
