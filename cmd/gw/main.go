// Gw is Gridwright's one program: the commands, the daemon and the agent. It
// also answers to GridWay's names, such as gwsubmit.
package main

import (
	"os"

	"github.com/gridwright/gridwright/cli"
)

func main() { os.Exit(cli.Main(os.Args)) }
