UPDATE sales.orders SET country = 'CN' WHERE id = 1;
UPDATE sales.orders SET total = 0.01 WHERE id = 4;
