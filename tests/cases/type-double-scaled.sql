-- A DOUBLE(M,D) keeps its last bit, although the server rounds every number that it is given.
CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, a DOUBLE(30,15), b DOUBLE(25,17), c DOUBLE(16,2), d DOUBLE(60,30), f FLOAT(12,7));
CREATE TABLE keyless (a DOUBLE(30,15), n INT);
-- @changes
INSERT INTO t (a, b, c, d, f)
  WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 900)
  SELECT (RAND(1) - 0.5) * POW(10, n % 5 - 1), (RAND(2) - 0.5) * POW(10, n % 5 - 3), (RAND(4) - 0.5) * POW(10, n % 14),
    (RAND(5) - 0.5) * POW(10, n % 24 - 20), (RAND(3) - 0.5) * POW(10, n % 5 - 1) FROM r;
INSERT INTO keyless SELECT a, 0 FROM t WHERE ABS(a) BETWEEN 4 AND 8;
UPDATE keyless SET a = a * 1.01, n = 1;
UPDATE t SET a = 4 + a / 1000, b = b / 3 WHERE id % 2;
