USE club;
INSERT INTO members VALUES
    (1, 'Member One', '000000199001011234', '555-0100-111', 'Hangzhou'),
    (2, 'Member Two', '000000198512127890', '555-0100-222', 'Chengdu');
UPDATE members SET phone = '555-0100-333', city = 'Ningbo' WHERE id = 2;

-- Of this statement, the target gets only the new column.
ALTER TABLE members ALTER phone SET DEFAULT '555-0100-000', ADD KEY (phone), ADD level INT NOT NULL DEFAULT 1 AFTER phone;

-- What gh-ost runs for a migration.
CREATE TABLE _members_gho LIKE members;
ALTER TABLE _members_gho ADD joined DATE, MODIFY phone VARCHAR(30);
INSERT INTO _members_gho (id, name, id_number, phone, level, city) SELECT * FROM members;
RENAME TABLE members TO _members_del, _members_gho TO members;
DROP TABLE _members_del;
