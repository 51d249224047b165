-- Format 1: the tables of SQLite's, and what several machines need. JSON is kept as text, since
-- jsonb would reorder its keys. The advisory locks of class 1886156135, "plug", are ours.
DO $$ BEGIN
  IF to_regnamespace('plugrun') IS NULL THEN CREATE SCHEMA plugrun; END IF;
END $$;

CREATE TABLE format (number bigint NOT NULL);


CREATE TABLE sessions (
  key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  token text NOT NULL,
  id text COLLATE "C" NOT NULL,
  project text NOT NULL,
  code text NOT NULL,
  status text NOT NULL,
  run bigint NOT NULL,
  runner text NOT NULL,
  pid bigint NOT NULL,
  created bigint NOT NULL,
  updated bigint NOT NULL,
  ended boolean NOT NULL,
  parent bigint NOT NULL,
  node text COLLATE "C",
  nomad text,
  version bigint NOT NULL, -- counts its writes
  seq bigint NOT NULL,     -- of its last event
  followed_until timestamptz
) WITH (fillfactor = 70);
CREATE UNIQUE INDEX live_by_id ON sessions (lower(id)) WHERE NOT ended;
CREATE INDEX ended_by_id ON sessions (lower(id), key) WHERE ended;
CREATE INDEX sessions_by_node ON sessions (node, ended);

CREATE TABLE events (
  session bigint, seq bigint, time bigint, run bigint,
  mark bigint, -- of the write that it came with
  type text, data text,
  PRIMARY KEY (session, seq)
);

CREATE TABLE records (
  session bigint, kind text COLLATE "C", name text COLLATE "C", value text,
  PRIMARY KEY (session, kind, name)
) WITH (fillfactor = 80);

CREATE TABLE code (hash text PRIMARY KEY, bytes bytea);

-- A node keeps the name that it first got, which is the one that it wanted unless that was taken.
-- The process's earlier connection is ended first, so that nothing which was sent on it is still to
-- happen.
CREATE FUNCTION enrol(own_token text, wanted text, presence bigint) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
  attempt int := 1;
  given text;
BEGIN
  WHILE NOT pg_try_advisory_lock(presence) LOOP
    PERFORM pg_terminate_backend(pid) FROM pg_locks
    WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' AND objsubid = 1
      AND (classid::bigint << 32 | objid::bigint) = presence
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
    PERFORM pg_sleep(0.005);
  END LOOP;
  LOOP
    SELECT value::json #>> '{}' INTO given FROM records
    WHERE session = -1 AND kind = 'node' AND name = own_token;
    IF FOUND THEN RETURN given; END IF;
    PERFORM pg_advisory_xact_lock(1886156135, 2);
    given := to_json(wanted || CASE attempt WHEN 1 THEN '' ELSE '-' || attempt END);
    INSERT INTO records SELECT -1, 'node', own_token, given
    WHERE NOT EXISTS (SELECT FROM records WHERE session = -1 AND kind = 'node' AND value = given)
    ON CONFLICT DO NOTHING;
    attempt := attempt + 1;
  END LOOP;
END $$;

-- Not while anybody is adding a session that counts on its code being there already. They wait for
-- this transaction, so it must not stall.
CREATE FUNCTION forget_code() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  SET LOCAL idle_in_transaction_session_timeout = '5s';
  IF pg_try_advisory_xact_lock(1886156135, 1) THEN
    DELETE FROM code WHERE hash NOT IN (SELECT DISTINCT code FROM sessions WHERE NOT ended);
  END IF;
END $$;

-- One write: see write.c. `new_status` is NULL if the row stays as it is. Events come as time, run,
-- type and data; records as "shared", "numbered" or "", kind, name and value.
-- `result_key` is NULL if the write is refused, and `result_version` if it had been done already.
CREATE FUNCTION commit_changes(
  is_repeated bigint, own_mark bigint, expected_run bigint, expected_status text,
  expected_version bigint, own_key bigint, own_token text, own_id text, own_project text, new_code text, new_status text,
  new_run bigint, new_runner text, new_pid bigint, own_created bigint, new_updated bigint,
  own_parent bigint, new_node text, new_nomad text,
  code_bytes bytea, new_events text[], new_records text[],
  OUT result_key bigint, OUT last_seq bigint, OUT result_version bigint,
  OUT clashing_id text, OUT clashing_project text
) LANGUAGE plpgsql AS $$
DECLARE
  event_count bigint := cardinality(new_events) / 4;
  is_followed boolean;
  owner bigint;
  full_name text;
BEGIN
  IF is_repeated = 1 THEN
    SELECT key, seq INTO result_key, last_seq FROM (
      SELECT key FROM sessions WHERE NOT ended AND lower(id) = lower(own_id COLLATE "C") UNION ALL
      SELECT key FROM sessions WHERE ended AND lower(id) = lower(own_id COLLATE "C")
    ) AS named JOIN events ON session = key WHERE mark = own_mark ORDER BY seq DESC LIMIT 1;
    IF FOUND THEN RETURN; END IF;
    -- A write with no event is safe to repeat, unless its own change of status would fence it.
    IF event_count = 0 AND EXISTS (SELECT FROM sessions WHERE key = own_key AND status = new_status)
    THEN expected_status := NULL; END IF;
  END IF;

  IF code_bytes IS NOT NULL THEN
    PERFORM pg_advisory_xact_lock_shared(1886156135, 1);
    INSERT INTO code VALUES (new_code, code_bytes) ON CONFLICT DO NOTHING;
  END IF;

  IF own_key = 0 THEN
    LOOP
      INSERT INTO sessions VALUES (
        DEFAULT, own_token, own_id, own_project, new_code, new_status, new_run, new_runner, new_pid,
        own_created, new_updated, new_status = 'ended', own_parent, new_node, new_nomad, 1, event_count)
      ON CONFLICT DO NOTHING RETURNING key, seq, version INTO result_key, last_seq, result_version;
      EXIT WHEN FOUND;
      SELECT id, project INTO clashing_id, clashing_project
      FROM sessions WHERE NOT ended AND lower(id) = lower(own_id COLLATE "C");
      IF FOUND THEN RETURN; END IF;
    END LOOP;
  ELSIF new_status IS NULL THEN
    UPDATE sessions SET version = version + 1, seq = seq + event_count
    WHERE key = own_key AND token = own_token AND run = coalesce(expected_run, run)
      AND version = coalesce(expected_version, version)
    RETURNING key, seq, version, followed_until > now()
    INTO result_key, last_seq, result_version, is_followed;
  ELSE
    UPDATE sessions SET version = version + 1, seq = seq + event_count, code = new_code,
      status = new_status, run = new_run, runner = new_runner, pid = new_pid, updated = new_updated,
      ended = new_status = 'ended', node = new_node, nomad = new_nomad
    WHERE key = own_key AND token = own_token AND run = coalesce(expected_run, run)
      AND version = coalesce(expected_version, version)
      AND status = coalesce(expected_status, status)
    RETURNING key, seq, version, followed_until > now()
    INTO result_key, last_seq, result_version, is_followed;
  END IF;
  IF result_key IS NULL THEN RETURN; END IF;

  FOR i IN 0 .. event_count - 1 LOOP
    INSERT INTO events VALUES (
      result_key, last_seq - event_count + i + 1, new_events[4 * i + 1]::bigint,
      new_events[4 * i + 2]::bigint, own_mark, new_events[4 * i + 3], new_events[4 * i + 4]);
  END LOOP;

  FOR i IN 1 .. cardinality(new_records) BY 4 LOOP
    owner := CASE new_records[i] WHEN 'shared' THEN -1 ELSE result_key END;
    full_name := new_records[i + 2]
      || CASE new_records[i] WHEN 'numbered' THEN lpad(last_seq::text, 12, '0') ELSE '' END;
    IF new_records[i + 3] IS NULL THEN
      DELETE FROM records WHERE session = owner AND kind = new_records[i + 1] AND name = full_name;
    ELSE
      INSERT INTO records VALUES (owner, new_records[i + 1], full_name, new_records[i + 3])
      ON CONFLICT (session, kind, name) DO UPDATE SET value = excluded.value;
    END IF;
  END LOOP;

  IF is_followed THEN PERFORM pg_notify('plugrun_news_' || result_key, ''); END IF;
END $$;

INSERT INTO format VALUES (1) RETURNING number;
