SELECT count(*), sum(level) FROM readings;
SELECT max(note) FROM readings;
