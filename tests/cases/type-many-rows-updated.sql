-- One statement that updates many rows keeps each value, although their lengths, signs and NULLs differ from row to row.
CREATE TABLE t (k VARCHAR(9) CHARSET latin1, at DATETIME(3), n INT, u BIGINT UNSIGNED, d DECIMAL(65,30), f FLOAT, g DOUBLE,
  b BIT(64), y YEAR, tm TIME(6), ts TIMESTAMP(6) NULL, c CHAR(9), v VARCHAR(900), x MEDIUMBLOB, bin BINARY(3), e ENUM('2','1'),
  s SET('4','2','1'), j JSON, p GEOMETRY, PRIMARY KEY (k, at));
INSERT INTO t (k,at,n) VALUES ('a','2020-01-01',1),('é','2020-01-01',2),('é','2020-01-01 00:00:00.001',3),('z ','1000-01-01',4);
-- @changes
SET SESSION sql_mode='';
UPDATE t SET u=ELT(n,0,18446744073709551615,1,9223372036854775808),
  d=ELT(n,'0','-99999999999999999999999999999999999.999999999999999999999999999999','0.000000000000000000000000000001','1'),
  f=ELT(n,0,3.4e38,1.1754944e-38,16777215), g=ELT(n,1,'1.7976931348623157e308','4.9e-324','0.30000000000000004'),
  b=IF(n=2,18446744073709551615,n), y=ELT(n,'0000',1901,2155,2000), tm=ELT(n,'0','-838:59:59','-00:00:00.000001','100:00:00.5'),
  ts=ELT(n,'0000-00-00','2038-01-01 00:00:00.999999','1980-01-01','2001-01-01'), c=ELT(n,'','🦦','a ',' b'),
  v=ELT(n,'',REPEAT('🦦',900),'trailing  ','''\\'), x=ELT(n,'',REPEAT(X'00FF',40000),X'20',X'00'), bin=ELT(n,'',X'0000FF',X'FF',X'20'),
  e=ELT(n,'1','2','no','1'), s=ELT(n,'','1,2,4','4','1'), j=ELT(n,'null','{"a": [1.5, "é"]}','"s"','7'),
  p=ST_GeomFromText(ELT(n,'POINT(0 0)','LINESTRING(0 0,1 1.5)','POINT(1 2)','POINT(3 4)'));
ALTER TABLE t ADD later INT;
UPDATE t SET v=IF(n=1,NULL,v), j=IF(n=1,NULL,j), u=IF(n=1,NULL,u), later=n, c=NULL;
DELETE FROM t WHERE n IN (3,4) AND k='é' OR n=4;
