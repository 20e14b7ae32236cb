package connector

import (
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"segue/protocol/supervision"
	"segue/runner/internal/pipeline"
	"segue/runner/internal/writeback"
)

// collectInterval bounds what is lost if the runner and its watchdog are killed together, as with their container.
const collectInterval = 100 * time.Millisecond

// collector keeps what one process writes back to its config file, and hides it in the program's output.
type collector struct {
	program *Program
	file    *writeback.File

	mu    sync.Mutex
	names []string
	// err is why the latest values could not be kept.
	err error
}

// newCollector writes the config file in dir.
func (p *Program) newCollector(dir string, config []byte) (*collector, error) {
	file, kept, err := p.written.Open(dir, config)
	if err != nil {
		return nil, err
	}
	p.hideWritten(kept)
	return &collector{program: p, file: file}, nil
}

func (p *Program) hideWritten(written writeback.Written) {
	p.secrets.learn(written.Config, pipeline.WrittenSecrets(written.Config))
}

func (c *collector) collect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if written, err := c.file.Collect(); len(written.Names) > 0 {
		c.program.hideWritten(written)
		c.names, c.err = slices.Compact(slices.Sorted(slices.Values(append(c.names, written.Names...)))), err
	}
}

// follow collects until ended is closed.
func (c *collector) follow(ended <-chan struct{}) {
	for {
		select {
		case <-ended:
			return
		case <-time.After(collectInterval):
			c.collect()
		}
	}
}

// finish collects once more after the process has ended, and names the settings, but never their values.
func (c *collector) finish(succeeded bool) {
	c.collect()
	c.mu.Lock()
	defer c.mu.Unlock()
	say := func(level, format string, args ...any) {
		c.program.listen(c.program.Name, supervision.Event{Level: level, Message: fmt.Sprintf(format, args...)})
	}
	switch {
	case c.err != nil:
		say("WARN", "it wrote new values of %q to its config file, which cannot be kept, and the old ones may stop working: %v", c.names, c.err)
	case len(c.names) > 0:
		say("INFO", "it wrote new values of %q to its config file; the next run needs %s, where they are kept", c.names, c.program.written.Path)
	case succeeded:
		if err := c.file.Prune(); err != nil {
			say("WARN", "cannot remove outdated settings: %v", err)
		}
	}
}

// before returns an output that collects ahead of each write, so that a token which the program has
// just written back is already hidden. A file is handed to the process itself, and stays as it is.
func (c *collector) before(output io.Writer) io.Writer {
	if _, isFile := output.(*os.File); isFile || output == nil {
		return output
	}
	return collectingWriter{c, output}
}

type collectingWriter struct {
	collector *collector
	output    io.Writer
}

func (w collectingWriter) Write(text []byte) (int, error) {
	w.collector.collect()
	return w.output.Write(text)
}
