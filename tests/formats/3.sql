BEGIN TRANSACTION;
CREATE TABLE briefing_replies (request_key TEXT PRIMARY KEY, requested_at REAL NOT NULL, reply TEXT NOT NULL);
CREATE TABLE briefings (
    briefing_date TEXT PRIMARY KEY, is_complete INTEGER NOT NULL, fingerprint TEXT NOT NULL, text TEXT NOT NULL,
    focus JSON TEXT NOT NULL, is_weekly INTEGER NOT NULL, is_away INTEGER NOT NULL, covers_absence INTEGER NOT NULL,
    delivered_fingerprint TEXT NOT NULL, imported_ids JSON TEXT NOT NULL, wording TEXT NOT NULL);
INSERT INTO "briefings" VALUES('2027-01-05',1,'6bfbmibbn3autwomxcg4','# Good Morning — 2027-01-05

## Today''s Focus

- [ ] Finished by hand: listed under Now. `Terrain.md:2` (`yi2how`)
- [ ] Snoozed: listed under Now. `Terrain.md:3` (`t2u72d`)
- [ ] Still open: listed under Now. `Terrain.md:4` (`4mzquv`)

## Yesterday''s Activity

- **api** (1 commit, 2 sessions): Told already.
  - “we use pytest now”. `cd /Users/sam/code/api && claude --resume aaaaaaaa-1111`
  - “we use pytest now”. `cd /Users/sam/code/api && claude --resume bbbbbbbb-2222`

## Waiting On

- A reply: waiting (`elowxl`)

## Memory

- To review in api, MEMORY.md: “Tests run with unittest” → “Tests run with pytest” (the model asked for review). `morning memory accept jix3g7`

Today, memory edits are only proposed. From tomorrow safe ones apply by themselves; to turn that off, set `memory.apply = "review"`.
','[{"fact":{"kind":"task","key":"yi2how3lmc4qivmvpxjw","text":"Finished by hand","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":2},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Now","priority":2,"is_commitment":true,"text_key":"yi2how3lmc4qivmvpxjw"},"session":null},{"fact":{"kind":"task","key":"t2u72dfouteexykkdtf3","text":"Snoozed","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":3},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Now","priority":2,"is_commitment":true,"text_key":"t2u72dfouteexykkdtf3"},"session":null},{"fact":{"kind":"task","key":"4mzquvq7gf3e7nffbm42","text":"Still open","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":4},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Now","priority":2,"is_commitment":true,"text_key":"4mzquvq7gf3e7nffbm42"},"session":null}]',0,0,0,'','[]','');
CREATE TABLE checkouts (directory TEXT PRIMARY KEY, main_directory TEXT NOT NULL, repository_id TEXT NOT NULL,
        is_main INTEGER NOT NULL, seen_on TEXT NOT NULL);
CREATE TABLE events (
    key TEXT PRIMARY KEY, source TEXT NOT NULL, kind TEXT NOT NULL, occurred_at REAL NOT NULL, reported_on TEXT,
    fact JSON TEXT NOT NULL);
INSERT INTO "events" VALUES('jnp5n27zodjmklc4xrdm','git','commit',1799074800.0,'2027-01-05','{"kind":"commit","key":"jnp5n27zodjmklc4xrdm","text":"Told already","is_untrusted":false,"project":{"name":"api","directory":"/home/sam/code/api"},"source":"git","occurred_at":1799074800.0}');
INSERT INTO "events" VALUES('hykunose3hlvcoemfo3i','sessions','session',1799074800.0,'2027-01-05','{"kind":"session","key":"hykunose3hlvcoemfo3i","text":"we use pytest now","is_untrusted":false,"project":{"name":"api","directory":"/Users/sam/code/api"},"location":{"type":"session","session_id":"aaaaaaaa-1111","directory":"/Users/sam/code/api"},"scope":"/home/sam/.claude/projects/-Users-sam-code-api/aaaaaaaa-1111.jsonl","source":"sessions","occurred_at":1799074800.0,"prompt_count":1,"ending":"unfinished","is_brief":true}');
INSERT INTO "events" VALUES('c65ap3m4hh5ao2xvvcjp','sessions','session',1799074800.0,'2027-01-05','{"kind":"session","key":"c65ap3m4hh5ao2xvvcjp","text":"we use pytest now","is_untrusted":false,"project":{"name":"api","directory":"/Users/sam/code/api"},"location":{"type":"session","session_id":"bbbbbbbb-2222","directory":"/Users/sam/code/api"},"scope":"/home/sam/.claude/projects/-Users-sam-code-api/bbbbbbbb-2222.jsonl","source":"sessions","occurred_at":1799074800.0,"prompt_count":1,"ending":"unfinished","is_brief":true}');
CREATE TABLE history_tombstones (key TEXT PRIMARY KEY, forgotten_before REAL NOT NULL) WITHOUT ROWID;
CREATE TABLE imported_checkboxes (key TEXT PRIMARY KEY, imported_on TEXT NOT NULL);
CREATE TABLE item_overrides (
    key TEXT PRIMARY KEY, state TEXT NOT NULL, effective_on TEXT NOT NULL, due_on TEXT, recorded_at REAL NOT NULL,
    done_through TEXT, reason TEXT NOT NULL);
INSERT INTO "item_overrides" VALUES('yi2how3lmc4qivmvpxjw','done','2027-01-05',NULL,0.0,NULL,'');
INSERT INTO "item_overrides" VALUES('t2u72dfouteexykkdtf3','snoozed','2027-01-12',NULL,0.0,NULL,'');
CREATE TABLE memory_edits (
    key TEXT PRIMARY KEY, path TEXT NOT NULL, project_directory TEXT NOT NULL, old_line TEXT NOT NULL,
    new_line TEXT NOT NULL, reason TEXT NOT NULL, evidence JSON TEXT NOT NULL, hash_before TEXT NOT NULL,
    hash_after TEXT NOT NULL, guard_failure TEXT NOT NULL, state TEXT NOT NULL, updated_on TEXT NOT NULL,
    is_automatic INTEGER NOT NULL, session_directories JSON TEXT NOT NULL);
INSERT INTO "memory_edits" VALUES('jix3g7ernecpafomckzm','/home/sam/.claude/projects/-Users-sam-code-api/memory/MEMORY.md','/Users/sam/code/api','- Tests run with unittest','- Tests run with pytest','Said twice','["aaaaaaaa, 2027-01-04: we use pytest now","bbbbbbbb, 2027-01-04: we use pytest now"]','3e37facf7b0cc1f66b07557523477cc5950f9d0f85b40a1f07fa12f28b2a856f','','the model asked for review','waiting','2027-01-05',0,'["/Users/sam/code/api"]');
CREATE TABLE notices (key TEXT PRIMARY KEY, created_on TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE open_items (
    source TEXT NOT NULL, fact JSON TEXT NOT NULL, first_seen_on TEXT NOT NULL, last_changed_on TEXT NOT NULL,
    removed_on TEXT, was_completed INTEGER NOT NULL, is_scope_missing INTEGER NOT NULL DEFAULT 0);
INSERT INTO "open_items" VALUES('notes','{"kind":"task","key":"yi2how3lmc4qivmvpxjw","text":"Finished by hand","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":2},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Now","priority":2,"is_commitment":true,"text_key":"yi2how3lmc4qivmvpxjw"}','2027-01-05','2027-01-05',NULL,0,0);
INSERT INTO "open_items" VALUES('notes','{"kind":"task","key":"t2u72dfouteexykkdtf3","text":"Snoozed","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":3},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Now","priority":2,"is_commitment":true,"text_key":"t2u72dfouteexykkdtf3"}','2027-01-05','2027-01-05',NULL,0,0);
INSERT INTO "open_items" VALUES('notes','{"kind":"task","key":"4mzquvq7gf3e7nffbm42","text":"Still open","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":4},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Now","priority":2,"is_commitment":true,"text_key":"4mzquvq7gf3e7nffbm42"}','2027-01-05','2027-01-05',NULL,0,0);
INSERT INTO "open_items" VALUES('notes','{"kind":"waiting","key":"elowxl5awnwkfhptibgc","text":"A reply","is_untrusted":false,"location":{"type":"file","path":"/home/sam/Briefing/Terrain.md","line":6},"scope":"/home/sam/Briefing/Terrain.md","source":"notes","heading":"Waiting On","text_key":"elowxl5awnwkfhptibgc"}','2027-01-05','2027-01-05',NULL,0,0);
CREATE TABLE pending_publication (
    briefing JSON TEXT NOT NULL, event_keys JSON TEXT NOT NULL, notice_keys JSON TEXT NOT NULL,
    cursors JSON TEXT NOT NULL);
CREATE TABLE runs (
    key TEXT PRIMARY KEY, started_at TEXT NOT NULL, is_scheduled INTEGER NOT NULL, is_rundown INTEGER NOT NULL,
    outcome TEXT NOT NULL, error TEXT NOT NULL, used_model INTEGER NOT NULL, phase_seconds JSON TEXT NOT NULL,
    model_calls JSON TEXT NOT NULL);
INSERT INTO "runs" VALUES('daffaf2fb15167e8','2027-01-05T07:00:00Z',0,0,'written','',1,'{"gather":3.41,"memory":0.02,"brief":1.2,"publish":0.39}','[{"purpose":"memory","error":"","input_tokens":1235,"output_tokens":87,"cached_tokens":0,"cost_usd":0.000167,"has_reached_api":true},{"purpose":"sessions","error":"","input_tokens":2255,"output_tokens":25,"cached_tokens":0,"cost_usd":0.00476,"has_reached_api":true},{"purpose":"daily","error":"","input_tokens":2096,"output_tokens":25,"cached_tokens":0,"cost_usd":0.008884000000000001,"has_reached_api":true}]');
CREATE TABLE session_progress (
    session_id TEXT PRIMARY KEY, rules_applied_until REAL NOT NULL, analysed_until REAL NOT NULL,
    was_analysed INTEGER NOT NULL, is_postponed INTEGER NOT NULL, summary TEXT);
INSERT INTO "session_progress" VALUES('aaaaaaaa-1111',1799074800.0,1799074800.0,1,0,NULL);
INSERT INTO "session_progress" VALUES('bbbbbbbb-2222',1799074800.0,1799074800.0,1,0,NULL);
CREATE TABLE shown_items (key TEXT PRIMARY KEY);
INSERT INTO "shown_items" VALUES('yi2how3lmc4qivmvpxjw');
INSERT INTO "shown_items" VALUES('t2u72dfouteexykkdtf3');
INSERT INTO "shown_items" VALUES('4mzquvq7gf3e7nffbm42');
INSERT INTO "shown_items" VALUES('elowxl5awnwkfhptibgc');
CREATE TABLE shown_notices (key TEXT PRIMARY KEY, shown_on TEXT NOT NULL);
INSERT INTO "shown_notices" VALUES('vzrl27dg6rrmnem6zjf2','2027-01-05');
CREATE TABLE snapshots (source TEXT NOT NULL, fact JSON TEXT NOT NULL);
CREATE TABLE source_cursors (
    source TEXT PRIMARY KEY, first_start REAL NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
    briefing_date TEXT NOT NULL);
INSERT INTO "source_cursors" VALUES('calendar',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('commands',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('git',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('github',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('memory',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('monitor',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('news',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('notes',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
INSERT INTO "source_cursors" VALUES('sessions',1799046000.0,1799046000.0,1799132400.0,'2027-01-05');
CREATE TABLE source_scans (
    source TEXT PRIMARY KEY, request_key TEXT NOT NULL, watched_paths JSON TEXT NOT NULL, unstored_events JSON TEXT);
CREATE TABLE source_states (source TEXT PRIMARY KEY, state TEXT NOT NULL);
INSERT INTO "source_states" VALUES('sessions','"4oymiquy7qobjgx36tej"');
INSERT INTO "source_states" VALUES('memory','1799074800.0');
INSERT INTO "source_states" VALUES('notes','{"context_key":"t6aopwju3qyrn3qafl73","saved_on":"2027-01-05","groups":[]}');
INSERT INTO "source_states" VALUES('format 1 items','pending');
CREATE TABLE written_files (fingerprint TEXT PRIMARY KEY, written_on TEXT NOT NULL);
INSERT INTO "written_files" VALUES('6bfbmibbn3autwomxcg4','2027-01-05');
CREATE INDEX events_by_report_date ON events (reported_on);
CREATE INDEX events_by_kind_and_time ON events (kind, occurred_at);
CREATE INDEX runs_by_time ON runs (started_at)
;
COMMIT;
PRAGMA user_version = 3;
