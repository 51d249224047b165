-- name: enrol
SELECT enrol($1, $2, $3);
-- name: write
SELECT * FROM commit_changes(
  $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21,
  $22);
-- name: find_session
(SELECT * FROM sessions WHERE NOT ended AND lower(id) = lower($1 COLLATE "C"))
UNION ALL
(SELECT * FROM sessions WHERE ended AND lower(id) = lower($1 COLLATE "C")
 ORDER BY lower(id) DESC, key DESC LIMIT 1)
LIMIT 1;
-- name: get_session
SELECT * FROM sessions WHERE key = $1;
-- name: live_sessions
SELECT * FROM sessions WHERE NOT ended ORDER BY lower(id);
-- name: all_sessions
SELECT * FROM sessions ORDER BY key;
-- name: live_sessions_here
SELECT * FROM sessions WHERE NOT ended AND (node = $1 OR node IS NULL) ORDER BY key;
-- name: all_sessions_here
SELECT * FROM sessions WHERE node = $1 OR node IS NULL ORDER BY key;
-- name: live_page
SELECT * FROM sessions WHERE NOT ended AND lower(id) > lower($2 COLLATE "C") AND project = $1
ORDER BY lower(id) LIMIT $3;
-- name: ended_page
SELECT * FROM sessions WHERE key < $2 AND ended AND project = $1 ORDER BY key DESC LIMIT $3;
-- name: events
SELECT seq, time, run, type, data FROM events WHERE session = $1 AND seq > $2 ORDER BY seq LIMIT $3;
-- name: record
SELECT value FROM records WHERE session = $1 AND kind = $2 AND name = $3;
-- name: records
SELECT name, value FROM records WHERE session = $1 AND kind = $2 ORDER BY name;
-- name: first_record
SELECT name, value FROM records WHERE session = $1 AND kind = $2 AND name >= $3 AND name < $3 || '~'
ORDER BY name LIMIT 1;
-- name: last_event
SELECT seq, time FROM events WHERE session = $1 ORDER BY seq DESC LIMIT 1;
-- name: kinds
SELECT DISTINCT kind FROM records WHERE session = $1;
-- name: snapshot
SELECT version, kind, name, value FROM sessions
LEFT JOIN records ON session = $1 AND strpos($2, ',' || kind || ',') > 0
WHERE key = $1 LIMIT $3;
-- name: code
SELECT bytes FROM code WHERE hash = $1;
-- name: forget_session
DELETE FROM sessions WHERE key = $1;
-- name: forget_events
DELETE FROM events WHERE session = $1;
-- name: forget_records
DELETE FROM records WHERE session = $1;
-- name: forget_code
SELECT forget_code();
-- name: follow
UPDATE sessions SET followed_until = now() + $2::bigint * interval '1 millisecond' WHERE key = $1;
-- name: ring
SELECT pg_notify($1, '');
-- name: is_in_touch
-- After a restart, runners need a moment to come back.
SELECT (NOT pg_try_advisory_xact_lock_shared($1::bigint)
        OR now() < pg_postmaster_start_time() + interval '5 seconds')::int::bigint;
