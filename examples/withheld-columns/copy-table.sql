CREATE TABLE club.members_backup SELECT * FROM club.members;
