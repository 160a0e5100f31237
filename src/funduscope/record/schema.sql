-- The facts of results format 3. A digest that starts with "-" stands for a file that was never
-- read. A `uid` is the same in every folder that a fact is merged into.

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE models (version TEXT PRIMARY KEY, settings TEXT NOT NULL);
CREATE TABLE photographs (
    digest TEXT PRIMARY KEY, size INTEGER NOT NULL, header TEXT NOT NULL,
    -- The latest assessment, and its model.
    assessment INTEGER NOT NULL, model TEXT NOT NULL,
    -- 1 while its file is still to be read for a picture and a full header, 2 if it was not found.
    incomplete INTEGER NOT NULL DEFAULT 0,
    -- The version of the rules by which it was last read and gated.
    rules TEXT NOT NULL DEFAULT ''
);
CREATE INDEX photographs_by_size ON photographs (size);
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
-- `lookalikes` is the id of the first of the photographs that are nearly alike.
CREATE TABLE fingerprints (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, bits BLOB NOT NULL,
    lookalikes INTEGER
);
CREATE TABLE likenesses (
    first TEXT NOT NULL, second TEXT NOT NULL, rules TEXT NOT NULL, points INTEGER NOT NULL,
    correlation REAL NOT NULL, PRIMARY KEY (first, second)
) WITHOUT ROWID;

-- A photograph's arrival as a file. `gone`, `written` and `retired` are as in `Photograph`.
CREATE TABLE locations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL, path BLOB NOT NULL,
    stamp TEXT NOT NULL, written REAL NOT NULL, first_seen TEXT NOT NULL, gone INTEGER,
    retired TEXT NOT NULL DEFAULT '',
    -- Whether the next run should read it again, though it has not changed.
    retry INTEGER NOT NULL DEFAULT 0,
    uid TEXT NOT NULL DEFAULT '', clinic TEXT NOT NULL DEFAULT '', camera TEXT NOT NULL DEFAULT ''
);
CREATE INDEX locations_by_digest ON locations (digest);
CREATE INDEX locations_by_path ON locations (path);
-- What each source has claimed about a file.
CREATE TABLE identities (
    id INTEGER PRIMARY KEY, location INTEGER NOT NULL REFERENCES locations ON DELETE CASCADE,
    source TEXT NOT NULL, at TEXT NOT NULL, identity TEXT NOT NULL
);
CREATE INDEX identities_by_location ON identities (location);
CREATE TABLE expectations (
    id INTEGER PRIMARY KEY, person_key TEXT NOT NULL, at TEXT NOT NULL, expectation TEXT NOT NULL,
    -- The file's name while it may still arrive, and whether a later manifest took the row back.
    awaited TEXT, withdrawn INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX expectations_by_person ON expectations (person_key);
CREATE INDEX expectations_awaited ON expectations (awaited);

CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT, visit TEXT NOT NULL, review TEXT NOT NULL,
    uid TEXT NOT NULL DEFAULT ''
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
-- That a photograph is in the sample or a second reader's queue, or that its answer was shown.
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
-- What each export's folder last got of a visit. The destination is empty if it is not known.
CREATE TABLE exports (
    destination TEXT NOT NULL, kind TEXT NOT NULL, visit TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (destination, kind, visit)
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

-- The uids of forgotten files, which a merge must not bring back.
CREATE TABLE forgotten (uid TEXT PRIMARY KEY, at TEXT NOT NULL) WITHOUT ROWID;
-- Reserved: a camera's dirt and thresholds, lesions, accounts, and what became of a referral.
CREATE TABLE camera_facts (
    uid TEXT PRIMARY KEY, camera TEXT NOT NULL, kind TEXT NOT NULL, at TEXT NOT NULL,
    value BLOB NOT NULL
);
CREATE TABLE lesions (
    assessment INTEGER NOT NULL REFERENCES assessments ON DELETE CASCADE, kind TEXT NOT NULL,
    x REAL NOT NULL, y REAL NOT NULL, area REAL NOT NULL
);
CREATE INDEX lesions_by_assessment ON lesions (assessment);
CREATE TABLE accounts (
    uid TEXT PRIMARY KEY, name TEXT NOT NULL, at TEXT NOT NULL, account TEXT NOT NULL
);
CREATE TABLE follow_ups (
    uid TEXT PRIMARY KEY, location INTEGER NOT NULL REFERENCES locations ON DELETE CASCADE,
    at TEXT NOT NULL, follow_up TEXT NOT NULL
);
CREATE INDEX follow_ups_by_location ON follow_ups (location);

-- What must be worked out again: the id of a location, or a `person_key`.
CREATE TABLE pending (what PRIMARY KEY) WITHOUT ROWID;
