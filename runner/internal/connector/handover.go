package connector

import (
	"fmt"
	"os"
	"path/filepath"
)

// File is content that a program takes as --Flag PATH.
type File struct {
	Flag    string
	Content []byte
}

// handover holds the files of one process. They may contain secrets.
type handover struct {
	dir   string
	pipes []*os.File
	// collector is set once the config is on disk.
	collector *collector
}

// overPipe keeps the content off the disk. The program can read it once.
func (h *handover) overPipe(file File) (path string, err error) {
	r, w, err := os.Pipe()
	if err != nil {
		return "", err
	}
	go func() {
		defer w.Close()
		_, _ = w.Write(file.Content) // a program that ends before reading reports its own failure
	}()
	h.pipes = append(h.pipes, r)
	return fmt.Sprint("/dev/fd/", 2+len(h.pipes)), nil
}

// onDisk is for programs that may read a file twice.
func (h *handover) onDisk(file File) (path string, err error) {
	path = filepath.Join(h.dir, file.Flag+".json")
	return path, os.WriteFile(path, file.Content, 0o600)
}

// configOnDisk makes the private directory, with a config that the program may write a refreshed token to.
func (h *handover) configOnDisk(p *Program, config []byte) (path string, err error) {
	dir, err := os.MkdirTemp("", "segue-")
	if err != nil {
		return "", fmt.Errorf("writing the config file: %w", err)
	}
	if h.dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if h.collector, err = p.newCollector(h.dir, config); err != nil {
		return "", err
	}
	return h.collector.file.Path(), nil
}

// rescuePath is where the watchdog leaves a changed config, or "".
func (h *handover) rescuePath() string {
	if h.collector == nil {
		return ""
	}
	return h.collector.program.written.RescuePath()
}

func (h *handover) closePipes() {
	for _, pipe := range h.pipes {
		_ = pipe.Close()
	}
	h.pipes = nil
}

func (h *handover) release() {
	h.closePipes()
	if h.dir != "" {
		_ = os.RemoveAll(h.dir) // our own private directory
	}
}
