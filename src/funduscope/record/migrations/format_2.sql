-- Results format 2. A digest that starts with "-" stands for a file that was never read.

-- What is known.
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE models (version TEXT PRIMARY KEY, settings TEXT NOT NULL);
CREATE TABLE photographs (
    digest TEXT PRIMARY KEY, size INTEGER NOT NULL, header TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    -- The latest assessment, and its model.
    assessment INTEGER NOT NULL, model TEXT NOT NULL,
    -- After a migration: 1 until its file is read for a picture and a full header, 2 if not found.
    incomplete INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX photographs_by_size ON photographs (size);
CREATE INDEX photographs_by_instance ON photographs (json_extract(header, '$.instance_uid'));
CREATE INDEX photographs_by_study ON photographs (json_extract(header, '$.study_uid'));
CREATE INDEX photographs_by_model ON photographs (model);
CREATE INDEX photographs_incomplete ON photographs (incomplete) WHERE incomplete = 1;
CREATE TABLE assessments (
    id INTEGER PRIMARY KEY, digest TEXT NOT NULL, model TEXT NOT NULL, at TEXT NOT NULL,
    result TEXT NOT NULL
);
CREATE INDEX assessments_by_digest ON assessments (digest);
CREATE TABLE maps (
    assessment INTEGER PRIMARY KEY REFERENCES assessments ON DELETE CASCADE,
    side INTEGER NOT NULL, levels BLOB, oedema BLOB
);
-- A photograph's arrival as a file. `gone`, `written` and `retired` are as in `Photograph`.
CREATE TABLE locations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL, path BLOB NOT NULL,
    stamp TEXT NOT NULL, written REAL NOT NULL, first_seen TEXT NOT NULL, gone INTEGER,
    retired TEXT NOT NULL DEFAULT '',
    -- Whether the next run should read it again, though it has not changed.
    retry INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX locations_by_digest ON locations (digest);
CREATE INDEX locations_by_path ON locations (path);
CREATE TABLE identities (
    id INTEGER PRIMARY KEY, location INTEGER NOT NULL REFERENCES locations ON DELETE CASCADE,
    source TEXT NOT NULL, at TEXT NOT NULL, identity TEXT NOT NULL
);
CREATE INDEX identities_by_location ON identities (location);
CREATE TABLE expectations (
    id INTEGER PRIMARY KEY, who TEXT NOT NULL, at TEXT NOT NULL, expectation TEXT NOT NULL,
    -- The file's name while it may still arrive, and whether a later manifest took the row back.
    awaited TEXT, withdrawn INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX expectations_by_who ON expectations (who);
CREATE INDEX expectations_awaited ON expectations (awaited);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, visit TEXT NOT NULL, review TEXT NOT NULL
);
CREATE INDEX reviews_by_visit ON reviews (visit);
CREATE TABLE review_subjects (
    subject TEXT NOT NULL, review INTEGER NOT NULL REFERENCES reviews ON DELETE CASCADE,
    PRIMARY KEY (subject, review)
) WITHOUT ROWID;
CREATE INDEX review_subjects_by_review ON review_subjects (review);
CREATE TABLE undoings (
    review INTEGER PRIMARY KEY REFERENCES reviews ON DELETE CASCADE,
    reviewer TEXT NOT NULL, at TEXT NOT NULL
);
-- Small facts about a photograph's subject or a visit's key: it is in the sample, the model's
-- answer was shown, it was exported.
CREATE TABLE marks (
    kind TEXT NOT NULL, subject TEXT NOT NULL, value TEXT NOT NULL, at TEXT NOT NULL,
    PRIMARY KEY (kind, subject, value)
) WITHOUT ROWID;
CREATE INDEX marks_by_subject ON marks (subject);
-- Each different report of a visit that has left the record.
CREATE TABLE editions (
    visit TEXT NOT NULL, number INTEGER NOT NULL, content TEXT NOT NULL, status TEXT NOT NULL,
    at TEXT NOT NULL, PRIMARY KEY (visit, number)
) WITHOUT ROWID;
-- Each different report of a visit that has left the record as DICOM.
CREATE TABLE documents (
    visit TEXT NOT NULL, number INTEGER NOT NULL, document TEXT NOT NULL,
    PRIMARY KEY (visit, number)
);
-- How an archive stands with a visit, as of a `revision`. `delivered_at` is NULL while it lacks
-- a report, which is either `held` back or tried again.
CREATE TABLE deliveries (
    visit TEXT NOT NULL, destination TEXT NOT NULL, revision INTEGER, delivered_at TEXT,
    held INTEGER NOT NULL DEFAULT 0, attempts INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT '',
    -- The last document that it confirmed, the last that it may hold, and what is left of that.
    filed INTEGER NOT NULL DEFAULT 0, offered INTEGER NOT NULL DEFAULT 0, content BLOB,
    PRIMARY KEY (visit, destination)
);
CREATE INDEX deliveries_waiting ON deliveries (destination) WHERE delivered_at IS NULL;

-- What follows from it. `who` is "=" and a folded id or, for nobody, "#" and a location's id.
CREATE TABLE unsettled (what PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE placements (
    location INTEGER PRIMARY KEY REFERENCES locations ON DELETE CASCADE,
    who TEXT NOT NULL, identity TEXT NOT NULL, status TEXT NOT NULL, problem TEXT NOT NULL,
    novelty REAL, camera TEXT NOT NULL, side_agrees INTEGER,
    visit TEXT, problems TEXT NOT NULL DEFAULT '', retired TEXT NOT NULL DEFAULT ''
);
CREATE INDEX placements_by_who ON placements (who);
CREATE INDEX placements_by_visit ON placements (visit);
CREATE INDEX placements_by_side ON placements (camera, side_agrees) WHERE side_agrees IS NOT NULL;
CREATE TABLE cameras (camera TEXT PRIMARY KEY, inverts INTEGER) WITHOUT ROWID;
CREATE TABLE neighbours (
    tag TEXT NOT NULL, suspect INTEGER NOT NULL, who TEXT NOT NULL, visit TEXT NOT NULL,
    written REAL NOT NULL, PRIMARY KEY (tag, suspect, who, visit, written)
) WITHOUT ROWID;
CREATE INDEX neighbours_by_who ON neighbours (who);
-- A row is replaced whenever its visit may have changed, and so gets a higher revision.
CREATE TABLE visits (
    revision INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT NOT NULL UNIQUE, who TEXT NOT NULL,
    person TEXT NOT NULL, title TEXT NOT NULL, label TEXT NOT NULL, is_case INTEGER NOT NULL,
    decision TEXT, urgency TEXT, retake TEXT NOT NULL, grade INTEGER, model_decision TEXT,
    gravity INTEGER NOT NULL, risk REAL NOT NULL, pictures INTEGER NOT NULL,
    first_read INTEGER NOT NULL, second_read INTEGER NOT NULL, disputed INTEGER NOT NULL,
    reviewed INTEGER NOT NULL, day TEXT NOT NULL, last_seen TEXT NOT NULL,
    particulars TEXT NOT NULL
);
CREATE INDEX visits_by_who ON visits (who);
CREATE INDEX visits_by_gravity ON visits (gravity, risk DESC, key);
-- The rows of the CSV tables, so that a large record's tables are quick to write again.
CREATE TABLE table_rows (
    name TEXT NOT NULL, position BLOB NOT NULL,
    revision INTEGER NOT NULL REFERENCES visits ON DELETE CASCADE, text BLOB NOT NULL
);
CREATE INDEX table_rows_in_order ON table_rows (name, position);
CREATE INDEX table_rows_by_revision ON table_rows (revision);
