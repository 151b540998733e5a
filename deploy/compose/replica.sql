-- A transaction of the replica's own would be sent to the others after a promotion.
RESET BINARY LOGS AND GTIDS;

-- Replication begins by itself at the next start, and retries until the primary is up.
CHANGE REPLICATION SOURCE TO
  SOURCE_HOST = 'mysql-1', SOURCE_PORT = 3306,
  SOURCE_USER = 'replica', SOURCE_PASSWORD = 'replica', GET_SOURCE_PUBLIC_KEY = 1,
  SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 2, SOURCE_RETRY_COUNT = 86400;

SET PERSIST super_read_only = ON;
