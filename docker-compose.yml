# MySQL, etcd and two Frond nodes on one machine.
#
#   docker compose up --wait
#   curl http://127.0.0.1:8080/api/segment/get/demo
#   curl http://127.0.0.1:8081/api/snowflake/get/demo
#   redis-cli -p 6380 INCR demo
#
# The passwords and default tokens are public, so ports are published on 127.0.0.1 only.
name: frond

x-frond-environment: &frond-environment
  FROND_MYSQL_DSN: frond:frond@tcp(mysql:3306)/frond
  FROND_ETCD_ENDPOINTS: http://etcd:2379
  # Published on 6380 and 6381, which leaves 6379 to a Redis of your own.
  FROND_REDIS_LISTEN: ":6379"
  FROND_ADMIN_TOKEN: ${FROND_ADMIN_TOKEN:-local-admin}
  FROND_READ_TOKEN: ${FROND_READ_TOKEN:-local-read}

x-frond: &frond
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  depends_on:
    mysql: {condition: service_healthy}
    etcd: {condition: service_healthy}

services:
  mysql:
    image: mysql:8.4
    restart: unless-stopped
    environment:
      MYSQL_ROOT_PASSWORD: root
      MYSQL_DATABASE: frond
      MYSQL_USER: frond
      MYSQL_PASSWORD: frond
      MYSQL_INITDB_SKIP_TZINFO: "1"
    volumes:
      - mysql:/var/lib/mysql
      - ./dao/sqlstore/mysql.sql:/docker-entrypoint-initdb.d/1-schema.sql:ro
      - ./deploy/compose/demo.sql:/docker-entrypoint-initdb.d/2-demo.sql:ro
    healthcheck:
      # Over TCP: the temporary server of the first run answers on the socket before the schema is in place.
      test: [CMD, mysql, --host=127.0.0.1, --port=3306, --user=frond, --password=frond, --database=frond, --execute=SELECT 1 FROM leaf_alloc LIMIT 1]
      interval: 3s
      start_period: 3m

  etcd:
    image: gcr.io/etcd-development/etcd:v3.7.4
    restart: unless-stopped
    command: [/usr/local/bin/etcd]
    environment:
      ETCD_NAME: etcd
      ETCD_DATA_DIR: /etcd-data
      ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd:2379
      ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd:2380
      ETCD_INITIAL_CLUSTER: etcd=http://etcd:2380
      # etcd keeps every revision unless told otherwise, and each fetch writes one.
      ETCD_AUTO_COMPACTION_MODE: periodic
      ETCD_AUTO_COMPACTION_RETENTION: 5m
    volumes:
      - etcd:/etcd-data
    healthcheck:
      test: [CMD, /usr/local/bin/etcdctl, --endpoints=http://127.0.0.1:2379, endpoint, health]
      interval: 3s
      start_period: 1m

  # A node takes its worker slot back only under the same name and on the same volume.
  frond-1:
    <<: *frond
    environment:
      <<: *frond-environment
      FROND_NODE_NAME: frond-1
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:6380:6379"]
    volumes: ["frond-1:/data"]

  frond-2:
    <<: *frond
    environment:
      <<: *frond-environment
      FROND_NODE_NAME: frond-2
    ports: ["127.0.0.1:8081:8080", "127.0.0.1:6381:6379"]
    volumes: ["frond-2:/data"]

volumes:
  mysql:
  etcd:
  frond-1:
  frond-2:
