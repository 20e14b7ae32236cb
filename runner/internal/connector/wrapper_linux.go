package connector

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// WrappedTapFinished reports whether one of our taps, running as a wrapper script's child,
// has closed its output. The script still holds the pipe then, so no reader can tell.
func (p *Process) WrappedTapFinished() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.group == nil {
		return false
	}
	dirs, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range dirs {
		pid, _ := strconv.Atoi(filepath.Base(dir))
		if group, err := syscall.Getpgid(pid); err != nil || group != p.group.id || pid == p.pid || writesToPipe(dir) {
			continue
		}
		// Asked again, because a starting tap moves its output to another descriptor.
		if info, err := buildinfo.ReadFile(dir + "/exe"); err == nil && isConnector(info.Path) && !writesToPipe(dir) {
			return true
		}
	}
	return false
}

// writesToPipe leaves out standard error and what was inherited from the runner, such as
// make's job server. It says yes where it cannot tell.
func writesToPipe(process string) bool {
	stderr, err := os.Readlink(process + "/fd/2")
	others := append(writablePipes("/proc/self"), stderr)
	return err != nil || slices.ContainsFunc(writablePipes(process), func(pipe string) bool {
		return !slices.Contains(others, pipe)
	})
}

func writablePipes(process string) (pipes []string) {
	descriptors, _ := filepath.Glob(process + "/fd/*")
	for _, fd := range descriptors {
		link, _ := os.Readlink(fd)
		// The link's permissions give the descriptor's access mode.
		if info, err := os.Lstat(fd); err == nil && strings.HasPrefix(link, "pipe:") && info.Mode()&0o200 != 0 {
			pipes = append(pipes, link)
		}
	}
	return pipes
}
