package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// flavor is an installed database server, MySQL or MariaDB.
type flavor struct {
	name string
	// template is an initialised data directory: copying it is some seconds
	// quicker than initialising another.
	template string
	command  func(args ...string) *exec.Cmd
	// replication holds the flags of a member of a replica set.
	replication []string
}

// serverFlags keep a server small. Commits stay synced, as by default.
func serverFlags(own ...string) []string {
	flags := []string{
		"--no-defaults", // only honoured in first place
		"--character-set-server=utf8mb4",
		"--collation-server=utf8mb4_general_ci",
		"--innodb-buffer-pool-size=64M",
		"--innodb-use-native-aio=OFF",
		"--performance-schema=OFF",
		"--max-connections=1000",
		"--max-connect-errors=1000000",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--user=root")
	}
	return append(flags, own...)
}

// preferredFlavor is MySQL, or MariaDB where MySQL cannot be had or
// TESTBED_MYSQL=mariadb asks for it.
func (b *Bed) preferredFlavor() flavor {
	b.owner.Helper()
	if os.Getenv("TESTBED_MYSQL") == "mariadb" || !b.mysqlAtHand() {
		b.owner.Logf("testbed: MariaDB stands in for MySQL 8.4")
		return b.mariadbFlavor()
	}
	return b.mysqlFlavor()
}

func (b *Bed) mysqlFlavor() flavor {
	b.owner.Helper()
	mysqld := b.MySQLServer()
	flags := serverFlags("--innodb-redo-log-capacity=16M", "--loose-mysqlx=OFF")
	f := flavor{
		name: "mysql",
		command: func(args ...string) *exec.Cmd {
			return exec.Command(mysqld, slices.Concat(flags, args)...)
		},
		replication: []string{
			"--gtid-mode=ON",
			"--enforce-gtid-consistency=ON",
			"--super-read-only=ON",
			// With workers, STOP REPLICA waits a minute for the rest of a transaction
			// that a dead primary had half sent.
			"--replica-parallel-workers=0",
			"--plugin-load-add=semisync_source.so;semisync_replica.so",
			"--rpl-semi-sync-source-timeout=1000",
			"--rpl-semi-sync-replica-enabled=ON",
		},
	}
	f.template = b.cached(mysqlCacheName+"-template", func(dir string) {
		b.run(f.command("--initialize-insecure", "--datadir="+dir))
	})
	return f
}

func (b *Bed) mariadbFlavor() flavor {
	b.owner.Helper()
	tree := b.installDebian("mariadb-server-core")
	share := filepath.Join(tree, "usr/share/mariadb")
	if !exists(share) {
		share = filepath.Join(tree, "usr/share/mysql")
	}
	flags := serverFlags("--innodb-log-file-size=16M", "--basedir="+filepath.Join(tree, "usr"), "--lc-messages-dir="+share)
	f := flavor{
		name: "mariadb",
		command: func(args ...string) *exec.Cmd {
			return debianCommand(tree, "usr/sbin/mariadbd", slices.Concat(flags, args)...)
		},
		replication: []string{
			"--log-slave-updates=ON",
			"--sync-binlog=1",
			"--binlog-format=ROW",
			"--read-only=ON",
			"--rpl-semi-sync-master-timeout=1000",
			"--rpl-semi-sync-master-wait-point=AFTER_SYNC",
			"--rpl-semi-sync-slave-enabled=ON",
		},
	}
	f.template = b.cached("mariadb-template", func(dir string) {
		// mariadb-install-db does the same, but needs the client package.
		script := "CREATE DATABASE mysql;\nUSE mysql;\nSET @auth_root_socket = NULL;\n"
		for _, pattern := range []string{"*_system_tables.sql", "*_performance_tables.sql", "*_system_tables_data.sql"} {
			paths, _ := filepath.Glob(filepath.Join(share, pattern))
			for _, path := range paths {
				part, err := os.ReadFile(path)
				b.must(err, "read MariaDB's system tables")
				script += string(part)
			}
		}
		b.must(os.Mkdir(dir, 0o700), "create "+dir)
		bootstrap := f.command("--bootstrap", "--datadir="+dir)
		bootstrap.Stdin = strings.NewReader(script)
		b.run(bootstrap)
	})
	return f
}
