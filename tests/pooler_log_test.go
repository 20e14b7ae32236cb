package tests

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/url"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// Some hosts have a proxy in front of every connection. It looks like a pooler, but passes the log through.
func TestTheLogIsReadThroughAProxyThatHidesProcessIDs(t *testing.T) {
	t.Parallel()
	p := replica.New(t, servers.Postgres(t), servers.SQLite(t))
	p.Tap["replication_method"], p.Tap["url"] = "LOG_BASED", hideProcessIDs(t, p.Source.URL)
	p.Source.Exec(t, `CREATE TABLE t (id int PRIMARY KEY, day date); INSERT INTO t VALUES (1, '2026-02-01')`)
	p.Run(t)
	p.Source.Exec(t, `INSERT INTO t VALUES (2, '2026-03-01')`)
	if rows := p.Run(t).Summary(t).Rows; rows != 1 {
		t.Errorf("the second run loaded %d rows", rows)
	}
	replica.Start(t, p.Segue(t, "teardown")).Wait(t).MustExit(t, 0)
	p.Equal(t)
}

// hideProcessIDs returns the URL of a proxy that changes the process id in the answer to each login.
func hideProcessIDs(t *testing.T, direct string) string {
	address, err := url.Parse(direct)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func(server string) {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relayHidingProcessID(client, server)
		}
	}(address.Host)
	address.Host = listener.Addr().String()
	return address.String()
}

// relayHidingProcessID reports no error: the client meets it as a closed connection.
func relayHidingProcessID(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	const backendKeyData, headerBytes = 'K', 5
	for answers := bufio.NewReader(server); ; {
		header, err := answers.Peek(headerBytes)
		if err != nil {
			return
		}
		message := make([]byte, 1+binary.BigEndian.Uint32(header[1:]))
		if _, err := io.ReadFull(answers, message); err != nil {
			return
		}
		if message[0] == backendKeyData {
			message[headerBytes] ^= 0x40
		}
		if _, err := client.Write(message); err != nil {
			return
		}
	}
}
