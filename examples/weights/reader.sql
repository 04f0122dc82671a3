SELECT COUNT(*) AS products_without_detail
FROM catalog.product LEFT JOIN catalog.product_detail ON product_id = id
WHERE product_id IS NULL;
