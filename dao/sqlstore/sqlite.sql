-- The tables of mysql.sql, for a new embedded database. NOCASE makes a
-- standalone node refuse the names that MySQL would confuse.
CREATE TABLE leaf_alloc (
  biz_tag     TEXT    NOT NULL COLLATE NOCASE PRIMARY KEY,
  max_id      INTEGER NOT NULL DEFAULT 1,
  step        INTEGER NOT NULL,
  description TEXT,
  update_time TEXT    NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX leaf_alloc_byte_order ON leaf_alloc (biz_tag COLLATE BINARY);

CREATE TABLE frond_tag (
  biz_tag      TEXT    NOT NULL PRIMARY KEY,
  folded       TEXT    NOT NULL,
  plain        INTEGER NOT NULL,
  removed      INTEGER NOT NULL,
  floor_id     INTEGER NOT NULL,
  max_step     INTEGER NOT NULL,
  max_value    INTEGER NOT NULL,
  max_id       INTEGER NOT NULL,
  step         INTEGER NOT NULL,
  description  TEXT    NOT NULL,
  is_strict    INTEGER NOT NULL,
  prefix       TEXT    NOT NULL,
  date_format  TEXT    NOT NULL,
  time_zone    TEXT    NOT NULL,
  digits       INTEGER NOT NULL,
  scramble_key TEXT    NOT NULL,
  update_time  TEXT    NOT NULL DEFAULT CURRENT_TIMESTAMP
);
CREATE INDEX frond_tag_folded ON frond_tag (folded);
CREATE INDEX frond_tag_plain ON frond_tag (plain, removed, biz_tag);

CREATE TABLE frond_counter (
  biz_tag   TEXT    NOT NULL,
  period_id INTEGER NOT NULL,
  max_id    INTEGER NOT NULL,
  PRIMARY KEY (biz_tag, period_id)
);

CREATE TABLE frond_schema (version INTEGER NOT NULL PRIMARY KEY);
INSERT INTO frond_schema (version) VALUES (1);

INSERT INTO leaf_alloc (biz_tag, step, description) VALUES ('demo', 1000, 'A tag to try');
