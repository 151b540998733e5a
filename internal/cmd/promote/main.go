// Command promote makes the most advanced replica of a MySQL replica set its primary.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/frond-id/frond/internal/testbed"
)

const usage = `Usage: scripts/promote [--user NAME] HOST:PORT HOST:PORT HOST:PORT

Give every server of the set, the old primary included. The most advanced replica
becomes the primary and the others follow it. The password is read from MYSQL_PWD.

`

func main() {
	user := pflag.String("user", "root", "administrator, and the account that replicas log in with")
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		pflag.PrintDefaults()
	}
	pflag.Parse()
	if pflag.NArg() < 2 {
		pflag.Usage()
		os.Exit(2)
	}
	primary, err := testbed.Promote(pflag.Args(), testbed.Account{User: *user, Password: os.Getenv("MYSQL_PWD")})
	if err != nil {
		fmt.Fprintln(os.Stderr, "promote:", err)
		os.Exit(1)
	}
	fmt.Println("The primary is now", primary)
}
