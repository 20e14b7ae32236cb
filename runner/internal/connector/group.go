package connector

import (
	"io"
	"os/exec"
	"syscall"

	"segue/runner/internal/writeback"
)

// watchdogScript waits for a pipe from the runner to close, which the kernel does however the runner ends.
// It then saves a changed config as $2, removes the temporary directory $1 and kills its process group.
const watchdogScript = `trap '' HUP INT TERM; read -r _; ` + writeback.RescueScript + `; [ -z "$1" ] || rm -rf "$1"; kill -s KILL 0`

// group is the process group of one program. It keeps the terminal's Ctrl-C from the program,
// so that the runner can stop a pipeline in order, and it takes in a wrapper script's children.
type group struct {
	id int
	// watchdog leads the group. It is nil in an image with no shell.
	watchdog *exec.Cmd
	lifeline io.Closer
}

func newGroup(tempDir, rescuePath string) *group {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript, "segue-watchdog", tempDir, rescuePath)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	lifeline, err := watchdog.StdinPipe()
	if err != nil || watchdog.Start() != nil {
		return &group{}
	}
	return &group{id: watchdog.Process.Pid, watchdog: watchdog, lifeline: lifeline}
}

func (g *group) start(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
	dieWithParent(cmd.SysProcAttr)
	err := cmd.Start()
	if err == nil && g.id == 0 {
		g.id = cmd.Process.Pid
	}
	return err
}

func (g *group) signal(signal syscall.Signal) {
	if g.id != 0 {
		_ = syscall.Kill(-g.id, signal) // fails only when no member is left
	}
}

func (g *group) end() {
	g.signal(syscall.SIGKILL)
	if g.watchdog != nil {
		_ = g.lifeline.Close()
		_ = g.watchdog.Wait() // it was just killed
	}
}
