// Package servers gives tests throw-away databases and Segue's built executables.
//
// A package that uses it calls Run from TestMain. Nothing that it starts outlives
// the test process, even one that is killed.
package servers

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

// shared holds what lives until the test process ends.
var shared struct {
	sync.Mutex
	stops []func()
}

// Run runs the tests, stops what they started, and returns the exit code:
//
//	func TestMain(m *testing.M) { os.Exit(servers.Run(m)) }
func Run(m *testing.M) int {
	code := m.Run()
	shared.Lock()
	defer shared.Unlock()
	for _, stop := range slices.Backward(shared.stops) {
		stop()
	}
	shared.stops = nil
	return code
}

func atExit(stop func()) {
	shared.Lock()
	defer shared.Unlock()
	shared.stops = append(shared.stops, stop)
}

// unavailable skips a test that lacks a server, except in CI, where a skip would go unseen.
func unavailable(t testing.TB, suite, remedy string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("the %s suite needs a server, and CI=true forbids a skip: %s", suite, remedy)
	}
	t.Skipf("skipping the %s suite: %s", suite, remedy)
}

// installDir is where install.sh puts a server. Root's is outside its home, which
// the unprivileged account that runs the server cannot enter.
func installDir(server string) string {
	cache := os.Getenv("XDG_CACHE_HOME")
	switch {
	case os.Geteuid() == 0:
		cache = "/var/cache"
	case cache == "":
		cache = filepath.Join(os.Getenv("HOME"), ".cache")
	}
	return filepath.Join(cache, "segue", server)
}

// onFreePort calls start with a free loopback port. Another process can take the
// port before the server binds it, so a failure is tried again.
func onFreePort(start func(port int) error) error {
	var err error
	for range 3 {
		listener, listenErr := net.Listen("tcp", "127.0.0.1:0")
		if listenErr != nil {
			return fmt.Errorf("finding a free port: %w", listenErr)
		}
		port := listener.Addr().(*net.TCPAddr).Port
		if err = errors.Join(listener.Close(), start(port)); err == nil {
			return nil
		}
	}
	return err
}
