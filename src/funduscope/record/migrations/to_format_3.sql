-- From format 2's tables to format 3's. Its reviews and fingerprints have been read beforehand.
DROP TABLE neighbours;
ALTER TABLE unsettled RENAME TO pending;
DROP INDEX photographs_by_instance;
ALTER TABLE photographs DROP COLUMN fingerprint;
ALTER TABLE photographs ADD COLUMN rules TEXT NOT NULL DEFAULT '';
ALTER TABLE locations ADD COLUMN uid TEXT NOT NULL DEFAULT '';
ALTER TABLE locations ADD COLUMN clinic TEXT NOT NULL DEFAULT '';
ALTER TABLE locations ADD COLUMN camera TEXT NOT NULL DEFAULT '';
UPDATE locations SET uid = lower(hex(randomblob(16)));
ALTER TABLE reviews ADD COLUMN uid TEXT NOT NULL DEFAULT '';
DROP INDEX expectations_by_who;
ALTER TABLE expectations RENAME COLUMN who TO person_key;
CREATE INDEX expectations_by_person ON expectations (person_key);

CREATE TABLE fingerprints (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest TEXT NOT NULL UNIQUE, bits BLOB NOT NULL,
    lookalikes INTEGER
);
CREATE TABLE likenesses (
    first TEXT NOT NULL, second TEXT NOT NULL, rules TEXT NOT NULL, points INTEGER NOT NULL,
    correlation REAL NOT NULL, PRIMARY KEY (first, second)
) WITHOUT ROWID;
CREATE TABLE exports (
    destination TEXT NOT NULL, kind TEXT NOT NULL, visit TEXT NOT NULL, content TEXT NOT NULL,
    PRIMARY KEY (destination, kind, visit)
) WITHOUT ROWID;
CREATE TABLE forgotten (uid TEXT PRIMARY KEY, at TEXT NOT NULL) WITHOUT ROWID;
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

REPLACE INTO exports SELECT '', substr(kind, 10), subject, value FROM marks
WHERE kind LIKE 'exported %';
DELETE FROM marks WHERE kind LIKE 'exported %' OR kind LIKE 'draft:%';
DELETE FROM facts WHERE name IN ('last of format 1', 'table layout');

-- Format 1 dropped an alarm with its file. It counts again, unless the photograph is filed elsewhere.
UPDATE locations SET retired = '', gone = coalesce(gone, id + 1) WHERE id IN (
    SELECT max(l.id) FROM locations l JOIN photographs c USING (digest)
    JOIN assessments a ON a.id = c.assessment
    WHERE json_extract(a.result, '$.decision') IN ('refer', 'review')
    GROUP BY l.digest HAVING min(l.retired) != ''
);
