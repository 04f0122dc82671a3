ALTER TABLE club.members RENAME COLUMN phone TO mobile, ADD phone VARCHAR(20) DEFAULT '555-0100-000';
UPDATE club.members SET mobile = '555-0100-444', level = 2 WHERE id = 1;
