-- What follows from the facts. It is thrown away and worked out again whenever the rules change.
DROP TABLE IF EXISTS table_rows;
DROP TABLE IF EXISTS visits;
DROP TABLE IF EXISTS tags;
DROP TABLE IF EXISTS cameras;
DROP TABLE IF EXISTS placements;

-- `person_key` is "=" and a folded id or, for nobody, "#" and the location's id.
CREATE TABLE placements (
    location INTEGER PRIMARY KEY REFERENCES locations ON DELETE CASCADE,
    person_key TEXT NOT NULL, filing TEXT NOT NULL, retired TEXT NOT NULL, earlier_referral TEXT,
    status TEXT NOT NULL, problem TEXT NOT NULL, novelty REAL, camera TEXT NOT NULL,
    side_agrees INTEGER, visit TEXT
);
CREATE INDEX placements_by_person ON placements (person_key);
CREATE INDEX placements_by_visit ON placements (visit);
CREATE INDEX placements_by_side ON placements (camera, location, side_agrees)
    WHERE side_agrees IS NOT NULL;
CREATE TABLE cameras (camera TEXT PRIMARY KEY, history TEXT NOT NULL) WITHOUT ROWID;
-- Only a digest of each tag is kept, as its text may name a person who is since forgotten.
CREATE TABLE tags (
    digest INTEGER NOT NULL, role TEXT NOT NULL, person_key TEXT NOT NULL,
    photograph INTEGER NOT NULL, visit TEXT NOT NULL, written REAL NOT NULL,
    is_sole INTEGER NOT NULL, PRIMARY KEY (digest, role, person_key, photograph)
) WITHOUT ROWID;
CREATE INDEX tags_by_person ON tags (person_key);
-- A row is replaced whenever its visit may have changed, and so gets a higher revision.
CREATE TABLE visits (
    revision INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE,
    person_key TEXT NOT NULL, person TEXT NOT NULL, title TEXT NOT NULL, label TEXT NOT NULL,
    is_case INTEGER NOT NULL, decision TEXT, retake TEXT NOT NULL, gravity INTEGER NOT NULL,
    risk REAL NOT NULL, pictures INTEGER NOT NULL, is_read INTEGER NOT NULL,
    second_read INTEGER NOT NULL, disputed INTEGER NOT NULL, reviewed INTEGER NOT NULL,
    needs_a_reader INTEGER NOT NULL, day TEXT NOT NULL, last_seen TEXT NOT NULL,
    particulars TEXT NOT NULL, reviews TEXT NOT NULL
);
CREATE INDEX visits_by_person ON visits (person_key);
CREATE INDEX visits_by_gravity ON visits (gravity, risk DESC, key);
-- The rows of the CSV tables, so that a large record's tables are quick to write again.
CREATE TABLE table_rows (
    name TEXT NOT NULL, position BLOB NOT NULL,
    revision INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE, text BLOB NOT NULL
);
CREATE INDEX table_rows_in_order ON table_rows (name, position);
CREATE INDEX table_rows_by_revision ON table_rows (revision);
