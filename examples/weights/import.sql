-- One transaction adds 4,000 products, and only then their details.
USE catalog;
BEGIN;
SELECT COALESCE(MAX(id), 0) INTO @last FROM product;
INSERT INTO product
    WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99)
    SELECT @last + 1 + a.i * 100 + b.i, CONCAT('Product ', a.i, '-', b.i) FROM n a, n b WHERE a.i < 40;
INSERT INTO product_detail SELECT id, CONCAT('All about ', name) FROM product WHERE id > @last;
COMMIT;
