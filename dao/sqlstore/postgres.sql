-- Frond's tables. A node creates the missing ones itself if its user may, and
-- never alters one. This script can be run again.

-- One row for each plain tag, in the form that Meituan Leaf uses.
CREATE TABLE IF NOT EXISTS leaf_alloc (
  biz_tag     VARCHAR(128) COLLATE "C" NOT NULL DEFAULT '',
  max_id      BIGINT       NOT NULL DEFAULT 1,
  step        INT          NOT NULL,
  description VARCHAR(256) DEFAULT NULL,
  PRIMARY KEY (biz_tag)
);

-- What leaf_alloc has no column for, and the whole of each strict or formatted
-- tag. A row stays when its tag is removed: never delete one.
CREATE TABLE IF NOT EXISTS frond_tag (
  biz_tag      VARCHAR(128) COLLATE "C" NOT NULL,
  folded       VARCHAR(128) COLLATE "C" NOT NULL, -- biz_tag in lower case
  plain        BOOLEAN      NOT NULL,
  removed      BOOLEAN      NOT NULL,
  floor_id     BIGINT       NOT NULL, -- no ID below this is issued
  max_step     BIGINT       NOT NULL, -- 0 for none
  max_value    BIGINT       NOT NULL, -- 0 for none
  -- The rest is unused for a plain tag.
  max_id       BIGINT       NOT NULL,
  step         INT          NOT NULL,
  description  VARCHAR(256) NOT NULL,
  is_strict    BOOLEAN      NOT NULL,
  prefix       VARCHAR(32)  NOT NULL,
  date_format  VARCHAR(8)   NOT NULL,
  time_zone    VARCHAR(64)  NOT NULL,
  digits       INT          NOT NULL,
  scramble_key VARCHAR(32)  NOT NULL, -- hex, and empty unless scrambled
  PRIMARY KEY (biz_tag)
);
CREATE INDEX IF NOT EXISTS frond_tag_folded ON frond_tag (folded);
CREATE INDEX IF NOT EXISTS frond_tag_plain ON frond_tag (plain, removed, biz_tag);

-- More of a tag in frond_tag. Never delete a row.
CREATE TABLE IF NOT EXISTS frond_tag_detail (
  biz_tag      VARCHAR(128) COLLATE "C" NOT NULL,
  origin_id    BIGINT       NOT NULL, -- the max_id at which the tag began
  floor_period INT          NOT NULL, -- the period for which max_id was last set
  period_floor BIGINT       NOT NULL, -- and what it was set to
  -- The rest is for a format that frond_tag cannot hold.
  template     VARCHAR(128) NOT NULL,
  reset_by     VARCHAR(8)   NOT NULL,
  start_id     BIGINT       NOT NULL,
  alphabet     VARCHAR(16)  NOT NULL,
  prefix       VARCHAR(32)  NOT NULL,
  date_format  VARCHAR(8)   NOT NULL,
  digits       INT          NOT NULL,
  PRIMARY KEY (biz_tag)
);

-- One counter for each period of a dated tag.
CREATE TABLE IF NOT EXISTS frond_counter (
  biz_tag   VARCHAR(128) COLLATE "C" NOT NULL,
  period_id INT          NOT NULL, -- the date as IDs show it
  max_id    BIGINT       NOT NULL,
  PRIMARY KEY (biz_tag, period_id)
);

-- The cluster that this database belongs to, and its present term. One row.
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

-- How far each counter has gone, and may go in its term. Never delete a row.
CREATE TABLE IF NOT EXISTS frond_fence (
  biz_tag     VARCHAR(128) COLLATE "C" NOT NULL,
  period_id   INT         NOT NULL,
  fingerprint VARCHAR(32) NOT NULL DEFAULT '',
  mark        BIGINT      NOT NULL DEFAULT 0,
  term        VARCHAR(64) NOT NULL DEFAULT '',
  ceiling_id  BIGINT      NOT NULL DEFAULT 0,
  taken_from  BIGINT      NOT NULL DEFAULT 0,
  used_ms     BIGINT      NOT NULL DEFAULT 0,
  PRIMARY KEY (biz_tag, period_id)
);

-- One row for each running node.
CREATE TABLE IF NOT EXISTS frond_node (
  run     VARCHAR(64)  NOT NULL,
  name    VARCHAR(255) NOT NULL DEFAULT '',
  build   VARCHAR(64)  NOT NULL DEFAULT '',
  seen_ms BIGINT       NOT NULL DEFAULT 0,
  PRIMARY KEY (run)
);

-- The snowflake layout, where worker slots are kept in the database. One row.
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

-- Who owns each worker ID, for which timestamps. Never delete a row.
CREATE TABLE IF NOT EXISTS frond_slot (
  slot       BIGINT      NOT NULL,
  token      VARCHAR(64) NOT NULL,
  node       TEXT        NOT NULL,
  generation BIGINT      NOT NULL,
  floor_ms   BIGINT      NOT NULL,
  ceiling_ms BIGINT      NOT NULL,
  PRIMARY KEY (slot)
);

-- The nodes that hold a slot or wait for one, and their clocks.
CREATE TABLE IF NOT EXISTS frond_worker (
  token        VARCHAR(64) NOT NULL,
  node         TEXT        NOT NULL,
  slot         BIGINT      NOT NULL,
  clock_ms     BIGINT      NOT NULL,
  heartbeat_ms BIGINT      NOT NULL,
  steady       BOOLEAN     NOT NULL,
  PRIMARY KEY (token)
);

-- The version of the frond_ tables is the highest one here.
CREATE TABLE IF NOT EXISTS frond_schema (
  version INT NOT NULL,
  PRIMARY KEY (version)
);
INSERT INTO frond_schema (version) VALUES (1) ON CONFLICT DO NOTHING;
