-- Only order 1 passes: the column's collation takes 'cn' for 'CN', and a comparison with NULL is not true.
INSERT INTO trade.orders VALUES (1, 'DE', 10), (2, 'cn', 20), (3, NULL, 30), (4, 'FR', 0);
