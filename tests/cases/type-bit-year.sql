-- BIT keeps every bit at each width, and YEAR keeps 0 apart from 2000, also when they find a row with no key.
CREATE TABLE t (b1 BIT(1), b9 BIT(9), b64 BIT(64), y YEAR);
-- @changes
INSERT INTO t VALUES (1,256,18446744073709551615,0),(0,0,0,2000),(1,511,9223372036854775808,1901),(NULL,39,92,2155);
UPDATE t SET b9=1 WHERE b9=256;
DELETE FROM t WHERE y=1901;
