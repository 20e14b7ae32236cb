package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// farAddress is an address as the SSH server knows it.
type farAddress struct{ network, address string }

func (a farAddress) Network() string { return a.network }

func (a farAddress) String() string { return a.address }

// bridged is a driver's end of a tunnelled connection.
type bridged struct {
	*net.UnixConn
	far farAddress
}

// RemoteAddr is what pgx dials to cancel a query.
func (b bridged) RemoteAddr() net.Addr { return b.far }

// bridge puts a socket pair in front of an SSH channel, which has no deadlines of its own.
// The pair has no name, so no other process can connect to it.
func bridge(channel net.Conn, far farAddress, sending *sync.WaitGroup) (net.Conn, error) {
	outer, inner, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, channel.Close())
	}
	// However a copy ends, the driver sees a closed connection, after all that the database sent.
	sending.Go(func() {
		_, _ = io.Copy(channel, inner)
		_ = channel.Close()
	})
	go func() {
		_, _ = io.Copy(inner, channel)
		_ = inner.Close()
	}()
	return bridged{outer.(*net.UnixConn), far}, nil
}

func socketPair() (first, second net.Conn, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	// FileConn makes its own copy of a descriptor.
	firstFile, secondFile := os.NewFile(uintptr(pair[0]), "tunnel"), os.NewFile(uintptr(pair[1]), "tunnel")
	defer firstFile.Close()
	defer secondFile.Close()
	if first, err = net.FileConn(firstFile); err != nil {
		return nil, nil, err
	}
	if second, err = net.FileConn(secondFile); err != nil {
		return nil, nil, errors.Join(err, first.Close())
	}
	return first, second, nil
}
