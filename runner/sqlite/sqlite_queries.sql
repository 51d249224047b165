-- name: begin
BEGIN IMMEDIATE;
-- name: commit
COMMIT;
-- name: insert_session
INSERT INTO sessions
VALUES (NULL, ?10, ?11, ?12, ?2, ?3, ?4, ?5, ?6, ?13, ?7, ?3 = 'ended', ?14, ?8, ?9);
-- name: update_session
UPDATE sessions
SET code = ?2, status = ?3, run = ?4, runner = ?5, pid = ?6, updated = ?7, node = ?8, nomad = ?9
WHERE key = ?1;
-- name: end_session
UPDATE sessions SET ended = 1 WHERE key = ?1;
-- name: standing
SELECT run, status, (SELECT max(seq) FROM events WHERE session = ?1) FROM sessions WHERE key = ?1;
-- name: find_clash
SELECT id, project FROM sessions WHERE ended = 0 AND id = ?1;
-- name: find_session
SELECT * FROM sessions WHERE key = coalesce(
  (SELECT key FROM sessions WHERE ended = 0 AND id = ?1),
  (SELECT max(key) FROM sessions WHERE ended = 1 AND id = ?1));
-- name: get_session
SELECT * FROM sessions WHERE key = ?1;
-- name: live_sessions
SELECT * FROM sessions WHERE ended = 0 ORDER BY id;
-- name: all_sessions
SELECT * FROM sessions ORDER BY key;
-- name: live_sessions_here
SELECT * FROM sessions WHERE ended = 0 AND node IS ?1 ORDER BY id;
-- name: all_sessions_here
SELECT * FROM sessions WHERE node IS ?1 ORDER BY key;
-- name: live_page
SELECT * FROM sessions WHERE ended = 0 AND id > ?2 AND project = ?1 ORDER BY id LIMIT ?3;
-- name: ended_page
SELECT * FROM sessions WHERE key < ?2 AND +ended = 1 AND project = ?1 ORDER BY key DESC LIMIT ?3;
-- name: insert_event
INSERT INTO events VALUES (?1, ?2, ?3, ?4, ?5, ?6);
-- name: events
SELECT seq, time, run, type,
  coalesce(data, (SELECT value FROM large WHERE session = ?1 AND kind = '' AND name = +seq))
FROM events WHERE session = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3;
-- name: put_record
INSERT OR REPLACE INTO records VALUES (?1, ?2, ?3, ?4);
-- name: delete_record
DELETE FROM records WHERE session = ?1 AND kind = ?2 AND name = ?3;
-- name: put_large
INSERT OR REPLACE INTO large VALUES (?1, ?2, ?3, ?4);
-- name: delete_large
DELETE FROM large WHERE session = ?1 AND kind = ?2 AND name = ?3;
-- name: record
SELECT coalesce(value, (SELECT value FROM large WHERE session = ?1 AND kind = ?2 AND name = r.name))
FROM records r WHERE session = ?1 AND kind = ?2 AND name = ?3;
-- name: records
SELECT name,
  coalesce(value, (SELECT value FROM large WHERE session = ?1 AND kind = ?2 AND name = r.name))
FROM records r WHERE session = ?1 AND kind = ?2 ORDER BY name;
-- name: first_record
SELECT name,
  coalesce(value, (SELECT value FROM large WHERE session = ?1 AND kind = ?2 AND name = r.name))
FROM records r WHERE session = ?1 AND kind = ?2 AND name >= ?3 AND name < ?3 || '~'
ORDER BY name LIMIT 1;
-- name: last_event
SELECT seq, time FROM events WHERE session = ?1 ORDER BY seq DESC LIMIT 1;
-- name: kinds
SELECT DISTINCT kind FROM records WHERE session = ?1;
-- name: put_code
INSERT OR IGNORE INTO code VALUES (?1, ?2);
-- name: code
SELECT bytes FROM code WHERE hash = ?1;
-- name: forget_session
DELETE FROM sessions WHERE key = ?1;
-- name: forget_events
DELETE FROM events WHERE session = ?1;
-- name: forget_records
DELETE FROM records WHERE session = ?1;
-- name: forget_large
DELETE FROM large WHERE session = ?1;
-- name: forget_code
DELETE FROM code WHERE hash NOT IN (SELECT code FROM sessions WHERE ended = 0);
-- name: no_sessions
DELETE FROM sessions;
-- name: no_events
DELETE FROM events;
-- name: no_records
DELETE FROM records;
-- name: no_large
DELETE FROM large;
-- name: no_code
DELETE FROM code;
-- name: no_keys
DELETE FROM sqlite_sequence;
