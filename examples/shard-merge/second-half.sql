USE sales;
CALL each_shard(64, 127, 'ALTER TABLE {shard} ADD coupon VARCHAR(8) NOT NULL, RENAME COLUMN note TO remark, DROP fax');
TRUNCATE order_005;
INSERT INTO order_005 VALUES (261, 1, 'after TRUNCATE', '');
