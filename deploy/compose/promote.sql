-- Makes this replica the primary. Stop the old primary first, and choose the replica that has
-- received the most.
STOP REPLICA IO_THREAD;

-- What the replica has acknowledged may still be in its relay log.
SELECT received_transaction_set INTO @received FROM performance_schema.replication_connection_status;
DO WAIT_FOR_EXECUTED_GTID_SET(@received);

STOP REPLICA;
RESET REPLICA ALL;
SET PERSIST rpl_semi_sync_source_enabled = ON;
SET PERSIST super_read_only = OFF;
SET PERSIST read_only = OFF;
