UPDATE trade.orders SET country = 'CN' WHERE id = 1;
UPDATE trade.orders SET total = 0.01 WHERE id = 4;
