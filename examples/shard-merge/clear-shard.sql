DELETE FROM reports.orders WHERE id % 128 = 5;
