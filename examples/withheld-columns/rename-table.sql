RENAME TABLE club.members TO club.people;
UPDATE club.people SET mobile = '555-0100-555', city = 'Suzhou' WHERE id = 1;
