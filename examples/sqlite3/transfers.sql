UPDATE readings SET level = level + iif(rowid = 1, 5, -5) WHERE rowid IN (1, 9000); SELECT changes();
UPDATE readings SET level = level + iif(rowid = 1, 7, -7) WHERE rowid IN (1, 5000); SELECT changes();
