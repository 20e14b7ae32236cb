// The certificate that a server makes for itself may have a negative serial number. That of SQL Server 2016
// is signed with SHA-1, and the server hangs up on a client that does not offer it.
//go:debug x509negativeserial=1
//go:debug tlssha1=1

// Command tap-mssql reads a SQL Server database and writes Singer messages.
package main

import "segue/taps/internal/capture"

func main() {
	capture.Main(capture.Tap{System: "mssql", Usage: "read a SQL Server database", Connect: connect})
}
