# A MySQL primary with two semi-synchronous replicas, three etcd members and two Frond nodes:
# the production topology on one machine, for rehearsing a failover. See docs/deployment.md.
#
#   docker compose -f docker-compose.ha.yml up --wait
#   curl http://127.0.0.1:8080/api/segment/get/demo
#
# The passwords and default tokens are public, so ports are published on 127.0.0.1 only.
name: frond-ha

x-mysql: &mysql
  image: mysql:8.4
  # The image's own entry point, with the options that let any server become the primary. They
  # are not in a mounted file, which MySQL ignores if it is world-writable, as it is from Windows.
  entrypoint:
    - docker-entrypoint.sh
    - mysqld
    - --gtid-mode=ON
    - --enforce-gtid-consistency=ON
    - --sync-binlog=1
    - --innodb-flush-log-at-trx-commit=1
    # The default is named after the host, and a container's host name does not last.
    - --relay-log=relay-bin
    # With workers, STOP REPLICA waits a minute for a transaction that a dead primary had half sent.
    - --replica-parallel-workers=0
    - --plugin-load-add=semisync_source.so
    - --plugin-load-add=semisync_replica.so
    # "loose": the first run initialises the data directory without loading plugins.
    - --loose-rpl-semi-sync-replica-enabled=ON
    - --loose-rpl-semi-sync-source-wait-point=AFTER_SYNC
    - --loose-rpl-semi-sync-source-wait-for-replica-count=1
    # Shorter than a request waits, so that losing both replicas fails none.
    - --loose-rpl-semi-sync-source-timeout=1000
  # No restart policy: a failed primary must stay down until it can rejoin as a replica.
  healthcheck:
    # Over TCP: the temporary server of the first run answers on the socket before the schema is in place.
    # A replica passes once the user and the table have reached it.
    test: [CMD, mysql, --host=127.0.0.1, --port=3306, --user=frond, --password=frond, --database=frond, --execute=SELECT 1 FROM leaf_alloc LIMIT 1]
    interval: 3s
    start_period: 3m

x-mysql-environment: &mysql-environment
  MYSQL_ROOT_PASSWORD: root
  MYSQL_INITDB_SKIP_TZINFO: "1"

x-etcd: &etcd
  image: gcr.io/etcd-development/etcd:v3.7.4
  restart: unless-stopped
  command: [/usr/local/bin/etcd]
  healthcheck:
    test: [CMD, /usr/local/bin/etcdctl, --endpoints=http://127.0.0.1:2379, endpoint, health]
    interval: 3s
    start_period: 1m

x-etcd-environment: &etcd-environment
  ETCD_DATA_DIR: /etcd-data
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380
  ETCD_INITIAL_CLUSTER: etcd-1=http://etcd-1:2380,etcd-2=http://etcd-2:2380,etcd-3=http://etcd-3:2380
  # etcd keeps every revision unless told otherwise, and each fetch writes one.
  ETCD_AUTO_COMPACTION_MODE: periodic
  ETCD_AUTO_COMPACTION_RETENTION: 5m

x-frond: &frond
  build: .
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  depends_on:
    mysql-1: {condition: service_healthy}
    mysql-2: {condition: service_healthy}
    mysql-3: {condition: service_healthy}
    etcd-1: {condition: service_healthy}
    etcd-2: {condition: service_healthy}
    etcd-3: {condition: service_healthy}

x-frond-environment: &frond-environment
  FROND_MYSQL_DSN: frond:frond@tcp(mysql-1:3306)/frond
  FROND_MYSQL_HOSTS: mysql-1:3306,mysql-2:3306,mysql-3:3306
  FROND_ETCD_ENDPOINTS: http://etcd-1:2379,http://etcd-2:2379,http://etcd-3:2379
  # Published on 6380 and 6381, which leaves 6379 to a Redis of your own.
  FROND_REDIS_LISTEN: ":6379"
  FROND_ADMIN_TOKEN: ${FROND_ADMIN_TOKEN:-local-admin}
  FROND_READ_TOKEN: ${FROND_READ_TOKEN:-local-read}

services:
  mysql-1:
    <<: *mysql
    command: [--server-id=1]
    environment:
      <<: *mysql-environment
      # The replicas receive the database and the user through replication.
      MYSQL_DATABASE: frond
      MYSQL_USER: frond
      MYSQL_PASSWORD: frond
    volumes:
      - mysql-1:/var/lib/mysql
      - ./dao/sqlstore/mysql.sql:/docker-entrypoint-initdb.d/1-schema.sql:ro
      - ./deploy/compose/demo.sql:/docker-entrypoint-initdb.d/2-demo.sql:ro
      - ./deploy/compose/primary.sql:/docker-entrypoint-initdb.d/3-primary.sql:ro

  mysql-2:
    <<: *mysql
    command: [--server-id=2]
    environment: *mysql-environment
    volumes:
      - mysql-2:/var/lib/mysql
      - ./deploy/compose/replica.sql:/docker-entrypoint-initdb.d/replica.sql:ro

  mysql-3:
    <<: *mysql
    command: [--server-id=3]
    environment: *mysql-environment
    volumes:
      - mysql-3:/var/lib/mysql
      - ./deploy/compose/replica.sql:/docker-entrypoint-initdb.d/replica.sql:ro

  etcd-1:
    <<: *etcd
    environment:
      <<: *etcd-environment
      ETCD_NAME: etcd-1
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-1:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-1:2380
    volumes: ["etcd-1:/etcd-data"]

  etcd-2:
    <<: *etcd
    environment:
      <<: *etcd-environment
      ETCD_NAME: etcd-2
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-2:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-2:2380
    volumes: ["etcd-2:/etcd-data"]

  etcd-3:
    <<: *etcd
    environment:
      <<: *etcd-environment
      ETCD_NAME: etcd-3
      ETCD_ADVERTISE_CLIENT_URLS: http://etcd-3:2379
      ETCD_INITIAL_ADVERTISE_PEER_URLS: http://etcd-3:2380
    volumes: ["etcd-3:/etcd-data"]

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
  mysql-1:
  mysql-2:
  mysql-3:
  etcd-1:
  etcd-2:
  etcd-3:
  frond-1:
  frond-2:
