package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// usage is what one run took. The servers' share is in wall only.
type usage struct {
	wall time.Duration
	// cpu is the exact total of the commands and their children.
	cpu       time.Duration
	processes []*process
}

// process is sampled from /proc, since the kernel's totals do not tell a runner's children apart.
// Its last few milliseconds are missed.
type process struct {
	pid  int
	name string
	cpu  time.Duration
	// peak is the most resident memory, in bytes.
	peak int64
}

// job is a running pipe of commands.
type job struct {
	commands []*exec.Cmd
	log      string
	began    time.Time
	ended    chan struct{}
	sampled  chan []*process
}

// timed runs commands as a shell's pipe would, on settled servers, and fails the test unless all succeed.
func (s *site) timed(t testing.TB, commands ...*exec.Cmd) usage {
	t.Helper()
	s.settle(t)
	return start(t, commands...).wait(t)
}

// start sends stderr to a log, and the last command's stdout too unless it has one.
func start(t testing.TB, commands ...*exec.Cmd) *job {
	t.Helper()
	log := create(t, filepath.Join(t.TempDir(), "log"))
	j := &job{commands: commands, log: log.Name(), began: time.Now(), ended: make(chan struct{}), sampled: make(chan []*process, 1)}
	var processes []*process
	for i, cmd := range commands {
		if cmd.Stderr = log; i < len(commands)-1 {
			reader, writer, err := os.Pipe()
			must(t, err)
			defer func() { _, _ = reader.Close(), writer.Close() }()
			commands[i+1].Stdin, cmd.Stdout = reader, writer
		} else if cmd.Stdout == nil {
			cmd.Stdout = log
		}
		must(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Process.Kill() }) // it has ended, unless the test failed
		processes = append(processes, &process{pid: cmd.Process.Pid})
	}
	go j.watch(processes, t.Context().Done())
	return j
}

func (j *job) wait(t testing.TB) usage {
	t.Helper()
	var used usage
	var failures []string
	for _, cmd := range j.commands {
		if err := cmd.Wait(); err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", filepath.Base(cmd.Path), err))
		}
		used.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	used.wall = time.Since(j.began)
	close(j.ended)
	used.processes = <-j.sampled
	if failures != nil {
		log, _ := os.ReadFile(j.log)
		t.Fatalf("%s\n%s", strings.Join(failures, "; "), log[max(0, len(log)-4000):])
	}
	return used
}

// stop ends a job that would run for ever.
func (j *job) stop(t testing.TB) usage {
	t.Helper()
	must(t, j.commands[0].Process.Signal(syscall.SIGTERM))
	return j.wait(t)
}

func (j *job) watch(processes []*process, abandoned <-chan struct{}) {
	seen := map[int]bool{}
	for tick := 0; ; tick++ {
		for _, p := range processes {
			// Looking for children is the costly part, and most are born at the start.
			if !p.sample() || (tick > 20 && tick%20 != 0) {
				continue
			}
			for _, child := range p.children() {
				if !seen[child] {
					seen[child], processes = true, append(processes, &process{pid: child})
				}
			}
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-abandoned:
			return
		case <-j.ended:
			j.sampled <- processes
			return
		}
	}
}

// sample reports whether the process is still there.
func (p *process) sample() bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.pid))
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid))
	from, to := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
	kilobytes, err := strconv.ParseInt(strings.TrimSuffix(field(string(status), "VmHWM"), " kB"), 10, 64)
	if from < 0 || err != nil {
		return false
	}
	// After the name, utime and stime are the 12th and 13th fields, in hundredths of a second.
	fields := strings.Fields(string(stat[to+1:]))
	user, _ := strconv.Atoi(fields[11])
	system, _ := strconv.Atoi(fields[12])
	p.name, p.cpu, p.peak = string(stat[from+1:to]), time.Duration(user+system)*10*time.Millisecond, kilobytes<<10
	return true
}

func (p *process) children() (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.pid))
	for _, list := range lists {
		content, _ := os.ReadFile(list) // the thread may have ended
		for word := range strings.FieldsSeq(string(content)) {
			if pid, err := strconv.Atoi(word); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// field returns the value of the first "name: value" line, as /proc writes them, or "".
func field(text, name string) string {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

func create(t testing.TB, path string) *os.File {
	file, err := os.Create(path)
	must(t, err)
	t.Cleanup(func() { must(t, file.Close()) })
	return file
}

// output runs a command that is not timed.
func output(t testing.TB, program string, args ...string) string {
	t.Helper()
	text, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, text)
	}
	return strings.TrimSpace(string(text))
}

func lastLine(text string) string { return text[strings.LastIndexByte(text, '\n')+1:] }
