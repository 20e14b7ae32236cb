// Target-mysql loads any Singer tap's stream into MySQL or MariaDB.
package main

import (
	"segue/protocol/command"
	"segue/targets/internal/load"
)

func main() {
	command.Main(load.Program("target-mysql", "load a Singer stream into MySQL or MariaDB", open))
}
