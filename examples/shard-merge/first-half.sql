USE sales;
-- An order's id tells its shard: id % 128.
CALL each_shard(0, 127, 'INSERT INTO {shard} VALUES ({n}, 9.50, "before", "none")');
CALL each_shard(0, 63, 'ALTER TABLE {shard} ADD coupon VARCHAR(8) NOT NULL, RENAME COLUMN note TO remark, DROP fax');
CALL each_shard(0, 63, 'INSERT INTO {shard} VALUES (128 + {n}, 20, "altered", "SPRING")');
CALL each_shard(64, 127, 'INSERT INTO {shard} VALUES (128 + {n}, 20, "not altered", "none")');
