// Frond is a distributed ID service.
package main

import (
	"os"

	"github.com/frond-id/frond/cli"
)

// version is set by the linker in a release.
var version string

func main() { os.Exit(cli.Run(version, os.Args[1:])) }
