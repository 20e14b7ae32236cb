package load

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"segue/targets/internal/evolve"
)

// Requests come from other processes while a run holds the pipeline. They are only
// ever added, and to a table that the run only reads, so neither waits for the other.
// Where the database has one writer at a time they are left as files, which the run collects.

// The kinds of request.
const (
	completeRequest = "complete"
	postponeRequest = "postpone"
	notifiedRequest = "notified"
)

// request is something that a user or the runner has said of a migration.
type request struct {
	// Number orders requests. Two that were made at the same moment may share one, but not a Token.
	Number    int    `json:"number"`
	Token     string `json:"token"`
	Migration int64  `json:"migration"`
	Kind      string `json:"kind"`
	Days      int    `json:"days,omitempty"`
	Notice    string `json:"notice,omitempty"`
}

// requests returns them all, oldest first.
func (c *control) requests(ctx context.Context) ([]request, error) {
	// Mail is read first: the run removes it only after storing it.
	mail, err := c.readMail()
	if err != nil {
		return nil, err
	}
	all, err := c.storedRequests(ctx)
	all = append(all, mail...)
	slices.SortFunc(all, func(a, b request) int { return cmp.Or(a.Number-b.Number, cmp.Compare(a.Token, b.Token)) })
	return slices.Compact(all), err
}

func (c *control) storedRequests(ctx context.Context) (stored []request, err error) {
	err = c.query(ctx, requestsTable, "SELECT request FROM @ WHERE pipeline = ?", func(rows *sql.Rows) error {
		stored = append(stored, request{})
		return scanJSON(rows, &stored[len(stored)-1])
	})
	return stored, err
}

// submit makes requests durable. The caller does not hold the pipeline's lock.
func (c *control) submit(ctx context.Context, requests []request) error {
	earlier, err := c.requests(ctx)
	if err != nil || len(requests) == 0 {
		return err
	}
	for i := range requests {
		if requests[i].Token = rand.Text(); len(earlier) > 0 {
			requests[i].Number = earlier[len(earlier)-1].Number + 1
		}
	}
	if c.Mailbox != "" {
		if free, err := c.Session.TryLock(ctx, pipelineLock(c.pipeline)); err != nil {
			return err
		} else if !free {
			return c.post(requests)
		}
	}
	return c.storeRequests(ctx, requests)
}

func (c *control) storeRequests(ctx context.Context, requests []request) error {
	return c.inTransaction(ctx, func() error {
		for _, r := range requests {
			text, err := json.Marshal(r)
			if err == nil {
				err = c.insert(ctx, requestsTable, c.pipeline, string(text))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *control) mailPrefix() string {
	hash := sha256.Sum256([]byte(c.pipeline))
	return fmt.Sprintf("%x-", hash[:8])
}

func (c *control) mailPath(r request) string {
	return filepath.Join(c.Mailbox, c.mailPrefix()+r.Token+".json")
}

// post writes each request under another name first, so that it is never read in part.
func (c *control) post(requests []request) error {
	err := os.MkdirAll(c.Mailbox, 0o777)
	for i := 0; i < len(requests) && err == nil; i++ {
		path := c.mailPath(requests[i])
		var file *os.File
		if file, err = os.Create(path + ".part"); err == nil {
			err = errors.Join(json.NewEncoder(file).Encode(requests[i]), file.Sync(), file.Close())
		}
		if err == nil {
			err = os.Rename(path+".part", path)
		}
	}
	if err != nil {
		return fmt.Errorf("leave the request for the run in progress: %w", err)
	}
	return nil
}

func (c *control) readMail() (mail []request, err error) {
	if c.Mailbox == "" {
		return nil, nil
	}
	box := os.DirFS(c.Mailbox)
	names, err := fs.Glob(box, c.mailPrefix()+"*.json")
	for _, name := range names {
		var r request
		text, err := fs.ReadFile(box, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = json.Unmarshal(text, &r)
		}
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", filepath.Join(c.Mailbox, name), err)
		}
		mail = append(mail, r)
	}
	return mail, err
}

// collectMail moves requests into the database, between transactions. Mail for
// a window that it has never had was left for another database of the same name.
func (c *control) collectMail(ctx context.Context, tables []*evolve.Table) error {
	mail, err := c.readMail()
	if err != nil || len(mail) == 0 {
		return err
	}
	stored, err := c.storedRequests(ctx)
	if err != nil {
		return err
	}
	last, err := c.lastWindow(ctx, tables)
	if err == nil {
		err = c.storeRequests(ctx, slices.DeleteFunc(slices.Clone(mail), func(r request) bool { return r.Migration > last || slices.Contains(stored, r) }))
	}
	for i := 0; i < len(mail) && err == nil; i++ {
		err = os.Remove(c.mailPath(mail[i]))
	}
	return err
}
