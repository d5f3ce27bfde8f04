SELECT level FROM readings WHERE rowid = 1;
