--
-- PostgreSQL database dump
--


-- Dumped from database version 15.18 (Debian 15.18-0+deb12u1)
-- Dumped by pg_dump version 15.18 (Debian 15.18-0+deb12u1)

SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: plugrun; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA plugrun;


--
-- Name: commit_changes(bigint, bigint, bigint, text, bigint, bigint, text, text, text, text, text, bigint, text, bigint, bigint, bigint, bigint, text, text, bytea, text[], text[]); Type: FUNCTION; Schema: plugrun; Owner: -
--

CREATE FUNCTION plugrun.commit_changes(is_repeated bigint, own_mark bigint, expected_run bigint, expected_status text, expected_version bigint, own_key bigint, own_token text, own_id text, own_project text, new_code text, new_status text, new_run bigint, new_runner text, new_pid bigint, own_created bigint, new_updated bigint, own_parent bigint, new_node text, new_nomad text, code_bytes bytea, new_events text[], new_records text[], OUT result_key bigint, OUT last_seq bigint, OUT result_version bigint, OUT clashing_id text, OUT clashing_project text) RETURNS record
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: enrol(text, text, bigint); Type: FUNCTION; Schema: plugrun; Owner: -
--

CREATE FUNCTION plugrun.enrol(own_token text, wanted text, presence bigint) RETURNS text
    LANGUAGE plpgsql
    AS $$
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


--
-- Name: forget_code(); Type: FUNCTION; Schema: plugrun; Owner: -
--

CREATE FUNCTION plugrun.forget_code() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
  SET LOCAL idle_in_transaction_session_timeout = '5s';
  IF pg_try_advisory_xact_lock(1886156135, 1) THEN
    DELETE FROM code WHERE hash NOT IN (SELECT DISTINCT code FROM sessions WHERE NOT ended);
  END IF;
END $$;


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: code; Type: TABLE; Schema: plugrun; Owner: -
--

CREATE TABLE plugrun.code (
    hash text NOT NULL,
    bytes bytea
);


--
-- Name: events; Type: TABLE; Schema: plugrun; Owner: -
--

CREATE TABLE plugrun.events (
    session bigint NOT NULL,
    seq bigint NOT NULL,
    "time" bigint,
    run bigint,
    mark bigint,
    type text,
    data text
);


--
-- Name: format; Type: TABLE; Schema: plugrun; Owner: -
--

CREATE TABLE plugrun.format (
    number bigint NOT NULL
);


--
-- Name: records; Type: TABLE; Schema: plugrun; Owner: -
--

CREATE TABLE plugrun.records (
    session bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    value text
)
WITH (fillfactor='80');


--
-- Name: sessions; Type: TABLE; Schema: plugrun; Owner: -
--

CREATE TABLE plugrun.sessions (
    key bigint NOT NULL,
    token text NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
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
    node text COLLATE pg_catalog."C",
    nomad text,
    version bigint NOT NULL,
    seq bigint NOT NULL,
    followed_until timestamp with time zone
)
WITH (fillfactor='70');


--
-- Name: sessions_key_seq; Type: SEQUENCE; Schema: plugrun; Owner: -
--

ALTER TABLE plugrun.sessions ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME plugrun.sessions_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Data for Name: code; Type: TABLE DATA; Schema: plugrun; Owner: -
--

COPY plugrun.code (hash, bytes) FROM stdin;
301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	\\x2f746d702f706c756772756e2d73746f7265642f70726f6a6563742f65766572797468696e672e6c756100393337006c6f63616c20706c756772756e203d20726571756972652822706c756772756e22290a6c6f63616c2073203d20706c756772756e2e736368656d610a0a72657475726e20706c756772756e2e646566696e65506c7567287b0a20206e616d65203d202265766572797468696e67222c0a2020696e70757473203d20732e6f626a656374287b0a202020207061726b73203d20732e626f6f6c65616e287b2064656661756c74203d2066616c7365207d292c0a2020202064656c656761746573203d20732e626f6f6c65616e287b2064656661756c74203d2066616c7365207d292c0a20207d292c0a20206f6e53657373696f6e203d2066756e6374696f6e286374782c206e657874290a202020206374782e7365744f7574707574280a202020202020226669727374222c0a2020202020206374782e7374657028226669727374222c2066756e6374696f6e28290a202020202020202072657475726e206374782e72756e2e6e756d6265720a202020202020656e64290a20202020290a202020206374782e73746174652e736574282272756e73222c20286374782e73746174652e676574282272756e732229206f72203029202b2031290a202020206374782e7365744f7574707574282272756e73222c206374782e73746174652e676574282272756e732229290a202020206966206374782e696e707574732e7061726b73207468656e0a2020202020206c6f63616c206c61726765203d2028226c617267652022293a7265702831343030290a202020202020617373657274286c61726765203d3d206374782e7374657028226c61726765222c2066756e6374696f6e28290a20202020202020206374782e6c6f672e6465627567286c61726765290a202020202020202072657475726e206c617267650a202020202020656e6429290a2020202020206374782e61776169745369676e616c2822676f222c207b207061726b203d2074727565207d290a2020202020206374782e7365744f757470757428226b657074222c206374782e61776169745369676e616c28226f746865722229290a20202020656e640a202020206966206374782e696e707574732e64656c65676174657320616e64206e6f74206374782e73657373696f6e2e706172656e74207468656e0a2020202020206374782e6368696c6472656e2e737461727428226b6964222c207b7d290a2020202020206374782e6368696c6472656e2e7761697428226b696422290a20202020656e640a202020206e65787428290a2020656e642c0a7d290a00
\.


--
-- Data for Name: events; Type: TABLE DATA; Schema: plugrun; Owner: -
--

COPY plugrun.events (session, seq, "time", run, mark, type, data) FROM stdin;
1	1	1799039094046	1	3710141313151913485	run.started	{"kind":"start","recovered":false}
1	2	1799039094047	1	3710141313151913485	plug.entered	{"plug":"dir"}
1	3	1799039094047	1	3710141313151913485	state.set	{"plug":"dir","key":"folder"}
1	4	1799039094047	1	3710141313151913485	plug.entered	{"plug":"ports"}
1	5	1799039094047	1	3710141313151913485	state.set	{"plug":"ports","key":"ports"}
1	6	1799039094047	1	3710141313151913485	plug.entered	{"plug":"env"}
1	7	1799039094048	1	3710141313151913485	plug.entered	{"plug":"shell"}
1	8	1799039094055	1	3710141313151913485	state.set	{"plug":"shell","key":"setup"}
1	9	1799039094055	1	3710141313151913485	plug.entered	{"plug":"everything"}
1	10	1799039094056	1	3710141313151913485	step.started	{"plug":"everything","step":"first","attempt":1}
1	11	1799039094056	1	3710141313151913485	step.finished	{"plug":"everything","step":"first"}
1	12	1799039094056	1	3710141313151913485	state.set	{"plug":"everything","key":"runs"}
1	13	1799039094058	1	3710141313151913485	agent.started	{"pid":74}
1	14	1799039094058	1	3710141313151913485	agent.exited	{"code":0}
1	15	1799039094058	1	3710141313151913485	plug.left	{"plug":"everything"}
1	16	1799039094058	1	3710141313151913485	plug.left	{"plug":"shell"}
1	17	1799039094058	1	3710141313151913485	plug.left	{"plug":"env"}
1	18	1799039094058	1	3710141313151913485	plug.left	{"plug":"ports"}
1	19	1799039094058	1	3710141313151913485	plug.left	{"plug":"dir"}
1	20	1799039094058	1	3710141313151913485	run.finished	{"kind":"start","status":"ending","pause":{"reason":"exited","mayResume":false},"exit":0}
1	21	1799039094059	2	3710141313151913485	run.started	{"kind":"teardown","recovered":false}
1	22	1799039094059	2	3710141313151913485	plug.entered	{"plug":"dir"}
1	23	1799039094059	2	3710141313151913485	plug.entered	{"plug":"ports"}
1	24	1799039094059	2	3710141313151913485	plug.entered	{"plug":"env"}
1	25	1799039094059	2	3710141313151913485	plug.entered	{"plug":"shell"}
1	26	1799039094059	2	3710141313151913485	plug.entered	{"plug":"everything"}
1	27	1799039094059	2	3710141313151913485	plug.left	{"plug":"everything"}
1	28	1799039094061	2	3710141313151913485	plug.left	{"plug":"shell"}
1	29	1799039094062	2	3710141313151913485	plug.left	{"plug":"env"}
1	30	1799039094062	2	3710141313151913485	plug.left	{"plug":"ports"}
1	31	1799039094062	2	3710141313151913485	plug.left	{"plug":"dir"}
1	32	1799039094063	2	3710141313151913485	run.finished	{"kind":"teardown","status":"ended"}
1	33	1799039094063	2	3710141313151913485	session.ended	{"leftovers":[]}
2	1	1799039094066	1	-3736949917464960987	run.started	{"kind":"start","recovered":false}
2	2	1799039094067	1	-3736949917464960987	plug.entered	{"plug":"dir"}
2	3	1799039094067	1	-3736949917464960987	state.set	{"plug":"dir","key":"folder"}
2	4	1799039094067	1	-3736949917464960987	plug.entered	{"plug":"ports"}
2	5	1799039094067	1	-3736949917464960987	state.set	{"plug":"ports","key":"ports"}
2	6	1799039094067	1	-3736949917464960987	plug.entered	{"plug":"env"}
2	7	1799039094068	1	-3736949917464960987	plug.entered	{"plug":"shell"}
2	8	1799039094075	1	-3736949917464960987	state.set	{"plug":"shell","key":"setup"}
2	9	1799039094076	1	-3736949917464960987	plug.entered	{"plug":"everything"}
2	10	1799039094076	1	-3736949917464960987	step.started	{"plug":"everything","step":"first","attempt":1}
2	11	1799039094076	1	-3736949917464960987	step.finished	{"plug":"everything","step":"first"}
2	12	1799039094077	1	-3736949917464960987	state.set	{"plug":"everything","key":"runs"}
2	13	1799039094078	1	-3736949917464960987	agent.started	{"pid":81}
2	14	1799039094079	1	-3736949917464960987	agent.exited	{"code":0}
2	15	1799039094079	1	-3736949917464960987	plug.left	{"plug":"everything"}
2	16	1799039094079	1	-3736949917464960987	plug.left	{"plug":"shell"}
2	17	1799039094079	1	-3736949917464960987	plug.left	{"plug":"env"}
2	18	1799039094079	1	-3736949917464960987	plug.left	{"plug":"ports"}
2	19	1799039094079	1	-3736949917464960987	plug.left	{"plug":"dir"}
2	20	1799039094079	1	-3736949917464960987	run.finished	{"kind":"start","status":"paused","pause":{"reason":"exited","mayResume":true},"exit":0}
3	1	1799039094082	1	7724485687381561095	run.started	{"kind":"start","recovered":false}
3	2	1799039094082	1	7724485687381561095	plug.entered	{"plug":"dir"}
3	3	1799039094083	1	7724485687381561095	state.set	{"plug":"dir","key":"folder"}
3	4	1799039094083	1	7724485687381561095	plug.entered	{"plug":"ports"}
3	5	1799039094083	1	7724485687381561095	state.set	{"plug":"ports","key":"ports"}
3	6	1799039094083	1	7724485687381561095	plug.entered	{"plug":"env"}
3	7	1799039094083	1	7724485687381561095	plug.entered	{"plug":"shell"}
3	8	1799039094091	1	7724485687381561095	state.set	{"plug":"shell","key":"setup"}
3	9	1799039094091	1	7724485687381561095	plug.entered	{"plug":"everything"}
3	10	1799039094091	1	7724485687381561095	step.started	{"plug":"everything","step":"first","attempt":1}
3	11	1799039094091	1	7724485687381561095	step.finished	{"plug":"everything","step":"first"}
3	12	1799039094091	1	7724485687381561095	state.set	{"plug":"everything","key":"runs"}
3	13	1799039094092	1	7724485687381561095	step.started	{"plug":"everything","step":"large","attempt":1}
3	14	1799039094092	1	7724485687381561095	log	{"plug":"everything","level":"debug","message":"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "}
3	15	1799039094092	1	7724485687381561095	step.finished	{"plug":"everything","step":"large"}
3	16	1799039094092	1	7724485687381561095	wait.started	{"plug":"everything","kind":"signal","name":"go","parked":true}
3	17	1799039094093	1	7724485687381561095	plug.left	{"plug":"shell"}
3	18	1799039094093	1	7724485687381561095	plug.left	{"plug":"env"}
3	19	1799039094093	1	7724485687381561095	plug.left	{"plug":"ports"}
3	20	1799039094093	1	7724485687381561095	plug.left	{"plug":"dir"}
3	21	1799039094093	1	7724485687381561095	run.finished	{"kind":"start","status":"paused","pause":{"reason":"waiting","mayResume":true}}
3	22	1799039094095	1	7724485687381561095	signal.sent	{"signal":"other"}
4	1	1799039094098	1	-700073231920641968	run.started	{"kind":"start","recovered":false}
4	2	1799039094099	1	-700073231920641968	plug.entered	{"plug":"dir"}
4	3	1799039094100	1	-700073231920641968	state.set	{"plug":"dir","key":"folder"}
4	4	1799039094100	1	-700073231920641968	plug.entered	{"plug":"ports"}
4	5	1799039094100	1	-700073231920641968	state.set	{"plug":"ports","key":"ports"}
4	6	1799039094100	1	-700073231920641968	plug.entered	{"plug":"env"}
4	7	1799039094100	1	-700073231920641968	plug.entered	{"plug":"shell"}
4	8	1799039094107	1	-700073231920641968	state.set	{"plug":"shell","key":"setup"}
4	9	1799039094107	1	-700073231920641968	plug.entered	{"plug":"everything"}
4	10	1799039094107	1	-700073231920641968	step.started	{"plug":"everything","step":"first","attempt":1}
4	11	1799039094107	1	-700073231920641968	step.finished	{"plug":"everything","step":"first"}
4	12	1799039094107	1	-700073231920641968	state.set	{"plug":"everything","key":"runs"}
4	13	1799039094108	1	-700073231920641968	child.started	{"child":"parent.kid"}
4	14	1799039094111	1	-700073231920641968	child.awaited	{"plug":"everything","child":"parent.kid"}
4	15	1799039094123	1	-700073231920641968	child.finished	{"child":"parent.kid","status":"done"}
4	16	1799039094124	1	-700073231920641968	agent.started	{"pid":96}
4	17	1799039094125	1	-700073231920641968	agent.exited	{"code":0}
4	18	1799039094125	1	-700073231920641968	plug.left	{"plug":"everything"}
4	19	1799039094125	1	-700073231920641968	plug.left	{"plug":"shell"}
4	20	1799039094125	1	-700073231920641968	plug.left	{"plug":"env"}
4	21	1799039094125	1	-700073231920641968	plug.left	{"plug":"ports"}
4	22	1799039094125	1	-700073231920641968	plug.left	{"plug":"dir"}
4	23	1799039094125	1	-700073231920641968	run.finished	{"kind":"start","status":"paused","pause":{"reason":"exited","mayResume":true},"exit":0}
5	1	1799039094108	0	245567218549572540	session.queued	{}
5	2	1799039094111	1	245567218549572540	run.started	{"kind":"start","recovered":false}
5	3	1799039094111	1	245567218549572540	plug.entered	{"plug":"dir"}
5	4	1799039094111	1	245567218549572540	state.set	{"plug":"dir","key":"folder"}
5	5	1799039094111	1	245567218549572540	plug.entered	{"plug":"ports"}
5	6	1799039094112	1	245567218549572540	state.set	{"plug":"ports","key":"ports"}
5	7	1799039094112	1	245567218549572540	plug.entered	{"plug":"env"}
5	8	1799039094112	1	245567218549572540	plug.entered	{"plug":"shell"}
5	9	1799039094119	1	245567218549572540	state.set	{"plug":"shell","key":"setup"}
5	10	1799039094119	1	245567218549572540	plug.entered	{"plug":"everything"}
5	11	1799039094119	1	245567218549572540	step.started	{"plug":"everything","step":"first","attempt":1}
5	12	1799039094119	1	245567218549572540	step.finished	{"plug":"everything","step":"first"}
5	13	1799039094120	1	245567218549572540	state.set	{"plug":"everything","key":"runs"}
5	14	1799039094122	1	245567218549572540	agent.started	{"pid":94}
5	15	1799039094122	1	245567218549572540	agent.exited	{"code":0}
5	16	1799039094122	1	245567218549572540	agent.finished	{"status":"done"}
5	17	1799039094122	1	245567218549572540	plug.left	{"plug":"everything"}
5	18	1799039094122	1	245567218549572540	plug.left	{"plug":"shell"}
5	19	1799039094122	1	245567218549572540	plug.left	{"plug":"env"}
5	20	1799039094122	1	245567218549572540	plug.left	{"plug":"ports"}
5	21	1799039094122	1	245567218549572540	plug.left	{"plug":"dir"}
5	22	1799039094122	1	245567218549572540	run.finished	{"kind":"start","status":"paused","pause":{"reason":"exited","mayResume":true},"exit":0}
6	1	1799039094128	1	12947300227173485	run.started	{"kind":"start","recovered":false}
6	2	1799039094129	1	12947300227173485	plug.entered	{"plug":"dir"}
6	3	1799039094129	1	12947300227173485	state.set	{"plug":"dir","key":"folder"}
6	4	1799039094129	1	12947300227173485	plug.entered	{"plug":"ports"}
6	5	1799039094129	1	12947300227173485	state.set	{"plug":"ports","key":"ports"}
6	6	1799039094129	1	12947300227173485	plug.entered	{"plug":"env"}
6	7	1799039094129	1	12947300227173485	plug.entered	{"plug":"shell"}
6	8	1799039094135	1	12947300227173485	state.set	{"plug":"shell","key":"setup"}
6	9	1799039094135	1	12947300227173485	plug.entered	{"plug":"everything"}
6	10	1799039094135	1	12947300227173485	step.started	{"plug":"everything","step":"first","attempt":1}
6	11	1799039094135	1	12947300227173485	step.finished	{"plug":"everything","step":"first"}
6	12	1799039094136	1	12947300227173485	state.set	{"plug":"everything","key":"runs"}
6	13	1799039094137	1	12947300227173485	agent.started	{"pid":101}
6	14	1799039094146	1	12947300227173485	run.crashed	{}
7	1	1799039094149	1	4823396269651308960	run.started	{"kind":"start","recovered":false}
7	2	1799039094150	1	4823396269651308960	plug.entered	{"plug":"dir"}
7	3	1799039094150	1	4823396269651308960	state.set	{"plug":"dir","key":"folder"}
7	4	1799039094150	1	4823396269651308960	plug.entered	{"plug":"ports"}
7	5	1799039094150	1	4823396269651308960	state.set	{"plug":"ports","key":"ports"}
7	6	1799039094151	1	4823396269651308960	plug.entered	{"plug":"env"}
7	7	1799039094151	1	4823396269651308960	plug.entered	{"plug":"shell"}
7	8	1799039094159	1	4823396269651308960	state.set	{"plug":"shell","key":"setup"}
7	9	1799039094159	1	4823396269651308960	plug.entered	{"plug":"everything"}
7	10	1799039094159	1	4823396269651308960	step.started	{"plug":"everything","step":"first","attempt":1}
7	11	1799039094160	1	4823396269651308960	step.finished	{"plug":"everything","step":"first"}
7	12	1799039094160	1	4823396269651308960	state.set	{"plug":"everything","key":"runs"}
7	13	1799039094161	1	4823396269651308960	agent.started	{"pid":108}
7	14	1799039094162	1	4823396269651308960	agent.exited	{"code":0}
7	15	1799039094162	1	4823396269651308960	plug.left	{"plug":"everything"}
7	16	1799039094162	1	4823396269651308960	plug.left	{"plug":"shell"}
7	17	1799039094162	1	4823396269651308960	plug.left	{"plug":"env"}
7	18	1799039094162	1	4823396269651308960	plug.left	{"plug":"ports"}
7	19	1799039094162	1	4823396269651308960	plug.left	{"plug":"dir"}
7	20	1799039094162	1	4823396269651308960	run.finished	{"kind":"start","status":"ending","pause":{"reason":"exited","mayResume":false},"exit":0}
7	21	1799039094163	2	4823396269651308960	run.started	{"kind":"teardown","recovered":false}
7	22	1799039094163	2	4823396269651308960	plug.entered	{"plug":"dir"}
7	23	1799039094163	2	4823396269651308960	plug.entered	{"plug":"ports"}
7	24	1799039094163	2	4823396269651308960	plug.entered	{"plug":"env"}
7	25	1799039094163	2	4823396269651308960	plug.entered	{"plug":"shell"}
7	26	1799039094163	2	4823396269651308960	plug.entered	{"plug":"everything"}
7	27	1799039094163	2	4823396269651308960	plug.left	{"plug":"everything"}
7	28	1799039094165	2	4823396269651308960	plug.failed	{"plug":"shell","error":{"code":"COMMAND_FAILED","message":"the teardown script exited with status 1","kind":"defect"},"decisive":true,"passed":false}
7	29	1799039094165	2	4823396269651308960	run.finished	{"kind":"teardown","status":"ending","error":{"code":"COMMAND_FAILED","message":"plug shell: the teardown script exited with status 1","kind":"defect"}}
\.


--
-- Data for Name: format; Type: TABLE DATA; Schema: plugrun; Owner: -
--

COPY plugrun.format (number) FROM stdin;
1
\.


--
-- Data for Name: records; Type: TABLE DATA; Schema: plugrun; Owner: -
--

COPY plugrun.records (session, kind, name, value) FROM stdin;
-1	node	stored	"stored"
1	agent	usage	{"time":0,"since":0,"run":1}
1	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":false,"parks":false}}],"agent":{"command":["true"]},"grace":2000}
1	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/ended"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/ended","settled":true,"finished":true}
1	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094041355],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true,"finished":true}
1	plug	everything	{"position":4,"inputs":{"delegates":false,"parks":false},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094041355],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true,"finished":true}
1	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":32452},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094041355],"settled":true,"hasReservations":true,"finished":true}
1	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094041355],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true,"finished":true}
1	run	000000000001	{"number":1,"kind":"start","began":1799039094046,"ended":1799039094058,"pause":{"reason":"exited","mayResume":false},"exit":0}
1	run	000000000002	{"number":2,"kind":"teardown","began":1799039094058,"ended":1799039094063}
1	state	dir/folder	"11225115@1799039094041355"
1	state	everything/runs	1
1	state	ports/ports	{"web":32452}
1	state	shell/setup	{"made":"yes"}
1	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
2	agent	usage	{"time":1,"since":0,"run":1}
2	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":false,"parks":false}}],"agent":{"command":["true"]},"grace":2000}
2	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/ended"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/ended","settled":true}
2	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094066152],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
2	plug	everything	{"position":4,"inputs":{"delegates":false,"parks":false},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094066152],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
2	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":29593},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094066152],"settled":true,"hasReservations":true}
2	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/ended","cwdMark":["1:11225115",1799039094066152],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
2	reservation	port 29593	"055b6ef8e24f6c45e6091e72/ports"
-1	reservation	stored/port 29593	"055b6ef8e24f6c45e6091e72/ports"
2	run	000000000001	{"number":1,"kind":"start","began":1799039094066,"ended":1799039094079,"pause":{"reason":"exited","mayResume":true},"exit":0}
2	state	dir/folder	"11225115@1799039094066152"
2	state	everything/runs	1
2	state	ports/ports	{"web":29593}
2	state	shell/setup	{"made":"yes"}
2	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
3	durable	waiting	{"about":{"plug":"everything","kind":"signal","name":"go"},"parked":true,"run":1,"box":"signal go/"}
3	mail	signal other/000000000022	{"time":1799039094095,"contents":{"kept":[1.5,null]}}
3	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":false,"parks":true}}],"agent":{"command":["true"]},"grace":2000}
3	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/parked"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/parked","settled":true}
3	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/parked","cwdMark":["1:11225121",1799039094082088],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
3	plug	everything	{"position":4,"inputs":{"delegates":false,"parks":true},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/parked","cwdMark":["1:11225121",1799039094082088],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"unseen":false,"since":1799039094082363}
3	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":28616},"cwd":"/tmp/plugrun-stored/project/sessions/parked","cwdMark":["1:11225121",1799039094082088],"settled":true,"hasReservations":true}
3	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/parked","cwdMark":["1:11225121",1799039094082088],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
3	reservation	port 28616	"bcbcfcd1e44e716483e08276/ports"
-1	reservation	stored/port 28616	"bcbcfcd1e44e716483e08276/ports"
3	run	000000000001	{"number":1,"kind":"start","began":1799039094082,"carried":{},"ended":1799039094093,"pause":{"reason":"waiting","mayResume":true}}
3	state	dir/folder	"11225121@1799039094082088"
3	state	everything/runs	1
3	state	ports/ports	{"web":28616}
3	state	shell/setup	{"made":"yes"}
3	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
3	step	everything/large	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":"large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large large "}
3	wait	everything/signal go#1	{"scope":"1.0"}
4	agent	usage	{"time":1,"since":0,"run":1}
4	child	kid	{"id":"parent.kid","token":"e01044ec58be110908a07459","key":5,"report":{"status":"done","text":"","id":"parent.kid"}}
4	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":true,"parks":false}}],"agent":{"command":["true"]},"grace":2000}
4	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/parent"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/parent","settled":true}
4	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/parent","cwdMark":["1:11225126",1799039094098421],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
4	plug	everything	{"position":4,"inputs":{"delegates":true,"parks":false},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/parent","cwdMark":["1:11225126",1799039094098421],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
4	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":27903},"cwd":"/tmp/plugrun-stored/project/sessions/parent","cwdMark":["1:11225126",1799039094098421],"settled":true,"hasReservations":true}
4	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/parent","cwdMark":["1:11225126",1799039094098421],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
4	reservation	port 27903	"1bef1c1952cc365cf7974d2d/ports"
-1	reservation	stored/port 27903	"1bef1c1952cc365cf7974d2d/ports"
4	run	000000000001	{"number":1,"kind":"start","began":1799039094098,"ended":1799039094125,"pause":{"reason":"exited","mayResume":true},"exit":0}
4	state	dir/folder	"11225126@1799039094098421"
4	state	everything/runs	1
4	state	ports/ports	{"web":27903}
4	state	shell/setup	{"made":"yes"}
4	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
5	agent	usage	{"time":0,"since":0,"run":1}
5	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":true,"parks":false}}],"agent":{"command":["true"]},"grace":2000,"fresh":true}
5	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/parent.kid"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/parent.kid","settled":true}
5	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/parent.kid","cwdMark":["1:11225130",1799039094111220],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
5	plug	everything	{"position":4,"inputs":{"delegates":true,"parks":false},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/parent.kid","cwdMark":["1:11225130",1799039094111220],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
5	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":21246},"cwd":"/tmp/plugrun-stored/project/sessions/parent.kid","cwdMark":["1:11225130",1799039094111220],"settled":true,"hasReservations":true}
5	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/parent.kid","cwdMark":["1:11225130",1799039094111220],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
5	report		{"status":"done","text":""}
5	reservation	port 21246	"e01044ec58be110908a07459/ports"
-1	reservation	stored/port 21246	"e01044ec58be110908a07459/ports"
5	run	000000000001	{"number":1,"kind":"start","began":1799039094110,"ended":1799039094122,"pause":{"reason":"exited","mayResume":true},"exit":0}
5	state	dir/folder	"11225130@1799039094111220"
5	state	everything/runs	1
5	state	ports/ports	{"web":21246}
5	state	shell/setup	{"made":"yes"}
5	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
6	agent	usage	{"time":0,"since":1799039094137,"run":1}
6	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":false,"parks":false}}],"agent":{"literalCommand":["sh","-c","kill -9 $(ps -o ppid= -p $PPID)"]},"grace":2000}
6	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/crashed"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/crashed","settled":true}
6	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/crashed","cwdMark":["1:11225131",1799039094128214],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
6	plug	everything	{"position":4,"inputs":{"delegates":false,"parks":false},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/crashed","cwdMark":["1:11225131",1799039094128214],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
6	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":29540},"cwd":"/tmp/plugrun-stored/project/sessions/crashed","cwdMark":["1:11225131",1799039094128214],"settled":true,"hasReservations":true}
6	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/crashed","cwdMark":["1:11225131",1799039094128214],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
6	reservation	port 29540	"ee9a90673e62d9a962f8aad2/ports"
-1	reservation	stored/port 29540	"ee9a90673e62d9a962f8aad2/ports"
6	run	000000000001	{"number":1,"kind":"start","began":1799039094128,"ended":1799039094146,"seen":1799039094137,"error":{"code":"CRASHED","message":"its runner died","kind":"infrastructure"}}
6	state	dir/folder	"11225131@1799039094128214"
6	state	everything/runs	1
6	state	ports/ports	{"web":29540}
6	state	shell/setup	{"made":"yes"}
6	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
7	agent	usage	{"time":1,"since":0,"run":1}
7	plan		{"plugs":[{"id":"dir","use":"dir","with":{"root":"sessions"}},{"id":"ports","use":"ports","with":{"names":["web"],"from":20000,"to":32767}},{"id":"env","use":"env","with":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}}},{"id":"shell","use":"shell","with":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false}},{"id":"everything","use":"./everything.lua","with":{"delegates":false,"parks":false}}],"agent":{"literalCommand":["touch","busy"]},"grace":2000}
7	plug	dir	{"position":0,"inputs":{"root":"/tmp/plugrun-stored/project/sessions"},"outputs":{"path":"/tmp/plugrun-stored/project/sessions/ending"},"cwd":"/tmp/plugrun-stored/project","innerCwd":"/tmp/plugrun-stored/project/sessions/ending","settled":true}
7	plug	env	{"position":2,"inputs":{"files":[],"optionalFiles":[],"secrets":{"TOKEN":{"env":"KEY"}},"vars":{}},"outputs":{},"cwd":"/tmp/plugrun-stored/project/sessions/ending","cwdMark":["1:11225138",1799039094149109],"innerEnv":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
7	plug	everything	{"position":4,"inputs":{"delegates":false,"parks":false},"outputs":{"first":1,"runs":1},"cwd":"/tmp/plugrun-stored/project/sessions/ending","cwdMark":["1:11225138",1799039094149109],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true,"finished":true}
7	plug	ports	{"position":1,"inputs":{"names":["web"],"from":20000,"to":32767},"outputs":{"web":25136},"cwd":"/tmp/plugrun-stored/project/sessions/ending","cwdMark":["1:11225138",1799039094149109],"settled":true,"hasReservations":true}
7	plug	shell	{"position":3,"inputs":{"setup":"echo made=yes > $PLUGRUN_OUTPUT","teardown":"test ! -e busy","terminal":false},"outputs":{"made":"yes"},"cwd":"/tmp/plugrun-stored/project/sessions/ending","cwdMark":["1:11225138",1799039094149109],"env":{"TOKEN":"﷐env.secrets.TOKEN﷑"},"settled":true}
7	reservation	port 25136	"d74415b0154a791997994c8d/ports"
-1	reservation	stored/port 25136	"d74415b0154a791997994c8d/ports"
7	run	000000000001	{"number":1,"kind":"start","began":1799039094149,"ended":1799039094162,"pause":{"reason":"exited","mayResume":false},"exit":0}
7	run	000000000002	{"number":2,"kind":"teardown","began":1799039094162,"ended":1799039094165,"error":{"code":"COMMAND_FAILED","message":"plug shell: the teardown script exited with status 1","kind":"defect"}}
7	state	dir/folder	"11225138@1799039094149109"
7	state	everything/runs	1
7	state	ports/ports	{"web":25136}
7	state	shell/setup	{"made":"yes"}
7	step	everything/first	{"generation":1,"scope":"1.0","status":"done","attempts":1,"result":1}
\.


--
-- Data for Name: sessions; Type: TABLE DATA; Schema: plugrun; Owner: -
--

COPY plugrun.sessions (key, token, id, project, code, status, run, runner, pid, created, updated, ended, parent, node, nomad, version, seq, followed_until) FROM stdin;
1	a398e10813c252ce676d7639	ended	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	ended	2	an-earlier-boot.4026532173.70.374691	0	1799039094046	1799039094063	t	0	stored	\N	2	33	\N
2	055b6ef8e24f6c45e6091e72	ended	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	paused	1	an-earlier-boot.4026532173.77.374694	0	1799039094066	1799039094079	f	0	stored	\N	2	20	\N
3	bcbcfcd1e44e716483e08276	parked	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	paused	1	an-earlier-boot.4026532173.82.374695	0	1799039094082	1799039094093	f	0	stored	\N	2	22	\N
4	1bef1c1952cc365cf7974d2d	parent	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	paused	1	an-earlier-boot.4026532173.86.374697	0	1799039094098	1799039094125	f	0	stored	\N	2	23	\N
5	e01044ec58be110908a07459	parent.kid	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	paused	1	an-earlier-boot.4026532173.90.374698	0	1799039094108	1799039094122	f	4	stored	\N	2	22	\N
6	ee9a90673e62d9a962f8aad2	crashed	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	crashed	1	an-earlier-boot.4026532173.97.374700	0	1799039094128	1799039094146	f	0	stored	\N	2	14	\N
7	d74415b0154a791997994c8d	ending	/tmp/plugrun-stored/project	301442fbc97b0bdfe21cfdae275c267e6b2138ba2a4ee0037b507beb7d3b3cb7	ending	2	an-earlier-boot.4026532173.104.374702	0	1799039094149	1799039094165	f	0	stored	\N	2	29	\N
\.


--
-- Name: sessions_key_seq; Type: SEQUENCE SET; Schema: plugrun; Owner: -
--

SELECT pg_catalog.setval('plugrun.sessions_key_seq', 7, true);


--
-- Name: code code_pkey; Type: CONSTRAINT; Schema: plugrun; Owner: -
--

ALTER TABLE ONLY plugrun.code
    ADD CONSTRAINT code_pkey PRIMARY KEY (hash);


--
-- Name: events events_pkey; Type: CONSTRAINT; Schema: plugrun; Owner: -
--

ALTER TABLE ONLY plugrun.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (session, seq);


--
-- Name: records records_pkey; Type: CONSTRAINT; Schema: plugrun; Owner: -
--

ALTER TABLE ONLY plugrun.records
    ADD CONSTRAINT records_pkey PRIMARY KEY (session, kind, name);


--
-- Name: sessions sessions_pkey; Type: CONSTRAINT; Schema: plugrun; Owner: -
--

ALTER TABLE ONLY plugrun.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (key);


--
-- Name: ended_by_id; Type: INDEX; Schema: plugrun; Owner: -
--

CREATE INDEX ended_by_id ON plugrun.sessions USING btree (lower(id), key) WHERE ended;


--
-- Name: live_by_id; Type: INDEX; Schema: plugrun; Owner: -
--

CREATE UNIQUE INDEX live_by_id ON plugrun.sessions USING btree (lower(id)) WHERE (NOT ended);


--
-- Name: sessions_by_node; Type: INDEX; Schema: plugrun; Owner: -
--

CREATE INDEX sessions_by_node ON plugrun.sessions USING btree (node, ended);


--
-- PostgreSQL database dump complete
--


