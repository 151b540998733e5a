package testbed_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/internal/testbed"
)

func countRows(t *testing.T, db testbed.Database) int {
	t.Helper()
	var count int
	require.NoError(t, db.Root.QueryRow("SELECT COUNT(*) FROM t").Scan(&count))
	return count
}

func TestPromotionKeepsWhatAnyReplicaReceived(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	set := bed.StartReplicaSet()
	db := bed.NewDatabase(set.Primary)
	db.Exec("CREATE TABLE t (n INT PRIMARY KEY)")
	set.CatchUp()
	old, behind, ahead := set.Primary, set.Replicas()[0], set.Replicas()[1]

	behind.Exec("STOP REPLICA IO_THREAD")
	db.Exec("INSERT INTO t VALUES (1)")
	require.Eventually(t, func() bool { return countRows(t, db.On(ahead)) == 1 }, time.Minute, 50*time.Millisecond)
	old.Kill()
	set.Promote()
	require.Same(t, ahead, set.Primary)

	set.Rebuild(old)
	db.On(ahead).Exec("INSERT INTO t VALUES (2)")
	set.Promote()
	require.NotSame(t, ahead, set.Primary, "a live primary hands over")
	db.On(set.Primary).Exec("INSERT INTO t VALUES (3)")
	set.CatchUp()
	for _, server := range set.Servers {
		require.Equal(t, 3, countRows(t, db.On(server)))
	}

	for _, replica := range set.Replicas() {
		replica.Kill()
	}
	_, err := testbed.Promote(set.Addrs(), testbed.Account{User: "root"})
	require.ErrorContains(t, err, "more than one server is out of reach")
}

func TestTrappedCommitMeetsItsFate(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	server := bed.StartMariaDB()
	link := bed.NewLink(server.Addr)
	for fate, committed := range map[testbed.CommitFate]int{testbed.CommitLost: 0, testbed.ReplyLost: 1} {
		db := bed.NewDatabase(server)
		db.Exec("CREATE TABLE t (n INT PRIMARY KEY); INSERT INTO t VALUES (0)")
		client, err := sql.Open("mysql", db.Via(link.Addr).DSN())
		require.NoError(t, err)
		commit := func(statement string) error {
			tx, err := client.Begin()
			require.NoError(t, err)
			_, err = tx.Exec(statement)
			require.NoError(t, err)
			return tx.Commit()
		}

		sprung := link.TrapCommit(fate)
		require.NoError(t, commit("SELECT n FROM t"))
		require.Error(t, commit("UPDATE t SET n = 1"))
		<-sprung
		var n int
		require.NoError(t, db.Root.QueryRow("SELECT n FROM t").Scan(&n))
		require.Equal(t, committed, n)
		require.NoError(t, client.Close())
	}
}

func TestServersDieWithAKilledOwner(t *testing.T) {
	if os.Getenv("TESTBED_VICTIM") != "" {
		fmt.Println(testbed.New(t).StartEtcd(testbed.EtcdSpec{}).Members[0].Addr)
		time.Sleep(time.Minute)
		return
	}
	t.Parallel()
	victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	victim.Env = append(os.Environ(), "TESTBED_VICTIM=1")
	stdout, err := victim.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, victim.Start())
	lines := bufio.NewScanner(stdout)
	require.True(t, lines.Scan())
	listens := func() bool {
		conn, err := net.Dial("tcp", lines.Text())
		return err == nil && conn.Close() == nil
	}
	require.True(t, listens(), lines.Text())

	require.NoError(t, victim.Process.Kill())
	require.Error(t, victim.Wait())
	require.Eventually(t, func() bool { return !listens() }, 10*time.Second, 20*time.Millisecond)
}
