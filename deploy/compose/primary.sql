CREATE USER 'replica'@'%' IDENTIFIED BY 'replica';
GRANT REPLICATION SLAVE ON *.* TO 'replica'@'%';

-- From the next start: no replica can reach the temporary server that runs this file.
SET PERSIST_ONLY rpl_semi_sync_source_enabled = ON;
