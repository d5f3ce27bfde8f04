SELECT (SELECT * FROM pragma_integrity_check), sum(level) FROM readings;
