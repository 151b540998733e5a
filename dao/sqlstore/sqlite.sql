-- The tables of mysql.sql, for the embedded database. NOCASE makes a
-- standalone node refuse the names that MySQL would confuse.
CREATE TABLE IF NOT EXISTS leaf_alloc (
  biz_tag     TEXT    NOT NULL COLLATE NOCASE PRIMARY KEY,
  max_id      INTEGER NOT NULL DEFAULT 1,
  step        INTEGER NOT NULL,
  description TEXT,
  update_time TEXT    NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE IF NOT EXISTS frond_tag (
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
CREATE INDEX IF NOT EXISTS frond_tag_folded ON frond_tag (folded);
CREATE INDEX IF NOT EXISTS frond_tag_plain ON frond_tag (plain, removed, biz_tag);

CREATE TABLE IF NOT EXISTS frond_tag_detail (
  biz_tag      TEXT         NOT NULL,
  origin_id    BIGINT       NOT NULL,
  floor_period INT          NOT NULL,
  period_floor BIGINT       NOT NULL,
  template     VARCHAR(128) NOT NULL,
  reset_by     VARCHAR(8)   NOT NULL,
  start_id     BIGINT       NOT NULL,
  alphabet     VARCHAR(16)  NOT NULL,
  prefix       VARCHAR(32)  NOT NULL,
  date_format  VARCHAR(8)   NOT NULL,
  digits       INT          NOT NULL,
  PRIMARY KEY (biz_tag)
);

CREATE TABLE IF NOT EXISTS frond_counter (
  biz_tag   TEXT    NOT NULL,
  period_id INTEGER NOT NULL,
  max_id    INTEGER NOT NULL,
  PRIMARY KEY (biz_tag, period_id)
);

CREATE TABLE IF NOT EXISTS frond_cluster (
  id            INT          NOT NULL, -- always 1
  version       INT          NOT NULL DEFAULT 0,
  cluster_id    VARCHAR(64)  NOT NULL DEFAULT '',
  database_key  VARCHAR(64)  NOT NULL DEFAULT '',
  etcd_prefix   VARCHAR(512) NOT NULL DEFAULT '',
  term          VARCHAR(64)  NOT NULL DEFAULT '',
  server        VARCHAR(255) NOT NULL DEFAULT '',
  term_began_ms BIGINT       NOT NULL DEFAULT 0,
  PRIMARY KEY (id)
);

CREATE TABLE IF NOT EXISTS frond_fence (
  biz_tag     TEXT        NOT NULL,
  period_id   INT         NOT NULL,
  fingerprint VARCHAR(32) NOT NULL DEFAULT '',
  mark        BIGINT      NOT NULL DEFAULT 0,
  term        VARCHAR(64) NOT NULL DEFAULT '',
  ceiling_id  BIGINT      NOT NULL DEFAULT 0,
  taken_from  BIGINT      NOT NULL DEFAULT 0,
  used_ms     BIGINT      NOT NULL DEFAULT 0,
  PRIMARY KEY (biz_tag, period_id)
);

CREATE TABLE IF NOT EXISTS frond_node (
  run     VARCHAR(64)  NOT NULL,
  name    VARCHAR(255) NOT NULL DEFAULT '',
  build   VARCHAR(64)  NOT NULL DEFAULT '',
  seen_ms BIGINT       NOT NULL DEFAULT 0,
  PRIMARY KEY (run)
);

CREATE TABLE IF NOT EXISTS frond_layout (
  id              INT    NOT NULL,
  epoch_ms        BIGINT NOT NULL,
  time_bits       INT    NOT NULL,
  datacenter_bits INT    NOT NULL,
  worker_bits     INT    NOT NULL,
  business_bits   INT    NOT NULL,
  sequence_bits   INT    NOT NULL,
  PRIMARY KEY (id)
);

CREATE TABLE IF NOT EXISTS frond_slot (
  slot       BIGINT      NOT NULL,
  token      VARCHAR(64) NOT NULL,
  node       TEXT        NOT NULL,
  generation BIGINT      NOT NULL,
  floor_ms   BIGINT      NOT NULL,
  ceiling_ms BIGINT      NOT NULL,
  PRIMARY KEY (slot)
);

CREATE TABLE IF NOT EXISTS frond_worker (
  token        VARCHAR(64) NOT NULL,
  node         TEXT        NOT NULL,
  slot         BIGINT      NOT NULL,
  clock_ms     BIGINT      NOT NULL,
  heartbeat_ms BIGINT      NOT NULL,
  steady       BOOLEAN     NOT NULL,
  PRIMARY KEY (token)
);

CREATE TABLE IF NOT EXISTS frond_schema (version INTEGER NOT NULL PRIMARY KEY);
INSERT OR IGNORE INTO frond_schema (version) VALUES (1);
