-- Format 1. Every process parses this when it opens the store, so it is kept small.
CREATE TABLE sessions (
  key INTEGER PRIMARY KEY AUTOINCREMENT,
  token TEXT NOT NULL,
  id TEXT NOT NULL COLLATE NOCASE,
  project TEXT NOT NULL,
  code TEXT NOT NULL,
  status TEXT NOT NULL,
  run INTEGER NOT NULL,
  runner TEXT NOT NULL,
  pid INTEGER NOT NULL,
  created INTEGER NOT NULL,
  updated INTEGER NOT NULL,
  ended INTEGER NOT NULL,
  parent INTEGER NOT NULL,
  node TEXT,
  nomad TEXT
) STRICT;
CREATE INDEX sessions_by_id ON sessions (ended, id);

CREATE TABLE events (
  session INTEGER, seq INTEGER, time INTEGER, run INTEGER, type TEXT, data TEXT,
  PRIMARY KEY (session, seq)
) STRICT, WITHOUT ROWID;

CREATE TABLE records (
  session INTEGER, kind TEXT, name TEXT, value TEXT,
  PRIMARY KEY (session, kind, name)
) STRICT, WITHOUT ROWID;

-- SQLite reads the whole of each row above that a search passes, whoever's it is. So a large value
-- is NULL there, and stands here; an event's has the kind '', and its seq as the name.
CREATE TABLE large (
  session INTEGER, kind TEXT, name TEXT, value TEXT,
  PRIMARY KEY (session, kind, name)
) STRICT;

CREATE TABLE code (hash TEXT PRIMARY KEY, bytes BLOB) STRICT;
