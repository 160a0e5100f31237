BEGIN TRANSACTION;
CREATE TABLE revealed (digest TEXT PRIMARY KEY);
INSERT INTO "revealed" VALUES('61e933fa9c9de07289e5bbca54073ef1ad598abbb27abd7b1af4b263a257e102');
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY, digest TEXT NOT NULL, grade INTEGER, note TEXT NOT NULL,
    reviewer TEXT NOT NULL, at TEXT NOT NULL, blind INTEGER NOT NULL, picked TEXT NOT NULL,
    undone_by TEXT, undone_at TEXT
);
INSERT INTO "reviews" VALUES(1,'61e933fa9c9de07289e5bbca54073ef1ad598abbb27abd7b1af4b263a257e102',3,'a note','reviewer','2026-12-31T12:22:35+00:00',1,'worklist',NULL,NULL);
CREATE TABLE sample (digest TEXT PRIMARY KEY);
INSERT INTO "sample" VALUES('61e933fa9c9de07289e5bbca54073ef1ad598abbb27abd7b1af4b263a257e102');
CREATE INDEX by_digest ON reviews (digest);
COMMIT;
PRAGMA user_version = 1;
