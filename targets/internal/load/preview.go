package load

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"segue/protocol"
	"segue/targets/internal/evolve"
)

// previewed is one view of a preview, as the command prints it.
type previewed struct {
	Table string `json:"table"`
	View  string `json:"view"`
}

// previewMark is the alias that a preview gives its table. It tells the pipeline's views from all others.
func (c *control) previewMark() string {
	hash := sha256.Sum256([]byte(c.ControlSchema + "\x00" + c.pipeline))
	return fmt.Sprintf("%spreview_%x", evolve.ControlPrefix, hash[:6])
}

func preview(ctx context.Context, c call) error {
	known, err := c.control.tables(ctx)
	if err != nil {
		return err
	}
	tables := slices.DeleteFunc(slices.Clone(known), func(t *evolve.Table) bool {
		names := append(t.Served(), t.Source)
		if t.Window != nil {
			names = append(names, t.Window.Names...)
		}
		return !c.isChosen(names)
	})
	if len(tables) == 0 && c.String("table") != "" {
		return protocol.Errorf(protocol.ExitUsage, "the pipeline has no table %s", c.String("table")).WithRemedy("The tables command lists them.")
	}
	views, err := c.clearPreviews(ctx, tables)
	if err == nil && !c.Bool("drop") {
		views, err = c.control.makePreviews(ctx, tables, known)
	}
	if err != nil {
		return err
	}
	if c.Bool("json") {
		return c.print(append([]previewed{}, views...))
	}
	text, verb := "", "previews"
	if c.Bool("drop") {
		verb = "no longer previews"
	}
	for _, v := range views {
		text += fmt.Sprintf("%s %s %s\n", v.View, verb, v.Table)
	}
	if text == "" {
		text = "There is no preview.\n"
	}
	_, err = fmt.Fprint(c.Stdout, text)
	return err
}

// clearPreviews removes the views of some tables. Without --table it also removes those whose table is gone.
func (c call) clearPreviews(ctx context.Context, tables []*evolve.Table) (removed []previewed, err error) {
	marked, err := c.control.Views.Marked(ctx, c.control.previewMark())
	if err != nil || len(marked) == 0 {
		return nil, err
	}
	owners := map[evolve.Name]string{}
	for _, t := range tables {
		views, err := c.control.previewsOf(ctx, append(t.Served(), t.Written()), marked)
		if err != nil {
			return nil, err
		}
		for _, view := range views {
			owners[view] = t.Name.String()
		}
	}
	for _, view := range marked {
		table, owned := owners[view]
		if !owned && c.String("table") != "" {
			continue
		}
		if err := c.control.alterAlone(ctx, evolve.DropView{View: view, Mark: c.control.previewMark()}); err != nil {
			return nil, err
		}
		removed = append(removed, previewed{table, view.String()})
	}
	return removed, nil
}

// alterAlone runs a step in a transaction of its own, so that a live run never waits long for its locks.
func (c *control) alterAlone(ctx context.Context, step evolve.Step) error {
	err := c.inTransaction(ctx, func() error { return c.alter(ctx, step) })
	if err != nil {
		_, undoing := c.Conn.ExecContext(ctx, "ROLLBACK")
		return errors.Join(err, undoing)
	}
	return nil
}

func (c *control) makePreviews(ctx context.Context, tables, known []*evolve.Table) (made []previewed, err error) {
	// These could not be removed, and are replaced.
	left, err := c.Views.Marked(ctx, c.previewMark())
	if err != nil {
		return nil, err
	}
	for _, t := range tables {
		after := t.After(c.Naming, known)
		existing, err := c.Dialect.Describe(ctx, t.Written())
		if err != nil {
			return nil, err
		}
		if after == nil || existing == nil {
			continue
		}
		create, apart := evolve.CreateView{Query: c.previewQuery(t, after, existing), Like: t.Name}, after.Name.Schema != ""
		view, err := c.makePreview(ctx, after.Name, apart, create, left)
		// The user may not be allowed another schema.
		if err != nil && apart && c.Dialect.Refusal(err) != "" {
			view, err = c.makePreview(ctx, after.Name, false, create, left)
		}
		if err != nil {
			return nil, fmt.Errorf("preview %s: %w", after.Name, err)
		}
		made = append(made, previewed{after.Name.String(), view.String()})
	}
	return made, nil
}

func (c *control) makePreview(ctx context.Context, table evolve.Name, apart bool, create evolve.CreateView, left []evolve.Name) (view evolve.Name, err error) {
	view = c.Naming.PreviewName(table, apart, func(name evolve.Name) bool {
		var existing *evolve.Existing
		if err == nil && !slices.Contains(left, name) {
			existing, err = c.Dialect.Describe(ctx, name)
		}
		return existing != nil
	})
	if err != nil {
		return view, err
	}
	create.View = view
	return view, c.alterAlone(ctx, create)
}

// previewQuery leaves out what phase 2 stops writing, so that a query which needs it fails.
func (c *control) previewQuery(t, after *evolve.Table, existing *evolve.Existing) string {
	var columns []string
	for _, column := range existing.Columns {
		name := column.Name
		if j := slices.IndexFunc(t.Columns, func(c evolve.Column) bool { return c.Name == name }); j >= 0 {
			if name = after.Columns[j].Name; after.Columns[j].Kept {
				continue
			}
		}
		columns = append(columns, c.previewMark()+"."+c.Dialect.Quote(column.Name)+" AS "+c.Dialect.Quote(name))
	}
	return fmt.Sprintf("SELECT %s FROM %s AS %s", strings.Join(columns, ", "), c.quoteTable(t.Written()), c.previewMark())
}

// previewsOf returns those of the marked views that read any of the tables.
func (c *control) previewsOf(ctx context.Context, tables, marked []evolve.Name) (views []evolve.Name, err error) {
	for i, table := range tables {
		if slices.Index(tables, table) < i {
			continue
		}
		readers, err := c.Views.Readers(ctx, evolve.Use{Table: table})
		if err != nil {
			return nil, err
		}
		for _, view := range readers {
			if slices.Contains(marked, view) && !slices.Contains(views, view) {
				views = append(views, view)
			}
		}
	}
	return views, nil
}

// dropPreviews removes the previews that steps would make untrue, or that would be in their way.
func (l *loader) dropPreviews(ctx context.Context, steps []evolve.Step) error {
	tables := evolve.Reshaped(steps)
	if len(tables) == 0 {
		return nil
	}
	marked, err := l.Views.Marked(ctx, l.previewMark())
	if err != nil || len(marked) == 0 {
		return err
	}
	views, err := l.previewsOf(ctx, tables, marked)
	for i := 0; i < len(views) && err == nil; i++ {
		l.log.Info("removing a preview whose table is changing; migrations preview makes it again", "view", views[i].String())
		err = l.alter(ctx, evolve.DropView{View: views[i], Mark: l.previewMark()})
	}
	return err
}

// usersViews names the views that have any of the uses, directly or through other views.
func (c *control) usersViews(ctx context.Context, uses []evolve.Use) ([]string, error) {
	names := []string{}
	seen, err := c.Views.Marked(ctx, c.previewMark())
	for i := 0; i < len(uses) && err == nil; i++ {
		var readers []evolve.Name
		readers, err = c.Views.Readers(ctx, uses[i])
		for _, view := range readers {
			if !slices.Contains(seen, view) {
				seen, names, uses = append(seen, view), append(names, view.String()), append(uses, evolve.Use{Table: view})
			}
		}
	}
	slices.Sort(names)
	return names, err
}
