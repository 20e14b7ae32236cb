package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"

	"segue/protocol/supervision"
	"segue/schemas"
	"segue/taps/internal/capture"
)

// rules are a foreign key's ON UPDATE and ON DELETE, as in "SET NULL".
type rules struct {
	onUpdate, onDelete string
	// guessed is set if the server would not show them.
	guessed bool
}

// cascadeGraph has the foreign keys through which a change can reach a table that takes the log.
type cascadeGraph struct {
	all      []*capture.Cascade
	byParent map[location][]*capture.Cascade
	// parents serve to read the logged rows of tables that have no stream. One that the user cannot see has no entry.
	parents map[location]*loggedTable
}

func (s *source) Cascades() []*capture.Cascade {
	if s.cascades == nil {
		return nil
	}
	return s.cascades.all
}

// cascadeTracer follows foreign keys from children to parents, also into databases that are not selected.
type cascadeTracer struct {
	source    *source
	graph     *cascadeGraph
	databases map[string]map[string]*relation
	traced    map[*relation][]*capture.Cascade
}

func (s *source) newCascadeTracer() *cascadeTracer {
	return &cascadeTracer{
		source: s, graph: &cascadeGraph{byParent: map[location][]*capture.Cascade{}, parents: map[location]*loggedTable{}},
		databases: map[string]map[string]*relation{}, traced: map[*relation][]*capture.Cascade{},
	}
}

func (t *cascadeTracer) relationsIn(ctx context.Context, database string) (_ map[string]*relation, err error) {
	if t.databases[database] == nil {
		t.databases[database], err = t.source.relationsIn(ctx, database)
	}
	return t.databases[database], err
}

// trace adds all that can cascade into a table to the graph, and returns a digest of it, or "" if nothing can.
func (t *cascadeTracer) trace(ctx context.Context, table *relation) (string, error) {
	var described []string
	for ancestors, i := []*relation{table}, 0; i < len(ancestors); i++ {
		cascades, err := t.cascadesInto(ctx, ancestors[i])
		if err != nil {
			return "", err
		}
		for _, c := range cascades {
			described = append(described, fmt.Sprintf("%q", []any{c.Child, c.Columns, c.Parent, c.References, c.OnDelete, c.OnUpdate}))
			if parent := t.databases[c.Parent.Schema][c.Parent.Name]; parent != nil && !slices.Contains(ancestors, parent) {
				ancestors = append(ancestors, parent)
			}
		}
	}
	if slices.Sort(described); described == nil {
		return "", nil
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(strings.Join(described, "\n")))), nil
}

func (t *cascadeTracer) cascadesInto(ctx context.Context, child *relation) ([]*capture.Cascade, error) {
	cascades, done := t.traced[child]
	if done {
		return cascades, nil
	}
	if err := t.source.completeRules(ctx, child); err != nil {
		return nil, err
	}
	for i, key := range child.foreignKeys {
		r := child.rules[child.constraints[i]]
		c := &capture.Cascade{
			Child: supervision.TableName{Schema: child.Schema, Name: child.Name}, Parent: supervision.TableName{Schema: key.Schema, Name: key.Table},
			Columns: key.Columns, References: key.References,
			OnDelete: actionOf(r.onDelete, supervision.DeleteRows), OnUpdate: actionOf(r.onUpdate, supervision.UpdateRows),
			Computed: slices.ContainsFunc(child.Columns, func(c column) bool { return c.Generated != "" }),
		}
		if c.Child == c.Parent {
			c.OnUpdate = "" // InnoDB refuses an update that would cascade into its own table.
		}
		if c.OnDelete == "" && c.OnUpdate == "" {
			continue
		}
		relations, err := t.relationsIn(ctx, key.Schema)
		if err != nil {
			return nil, err
		}
		at := t.source.locate(key.Schema, key.Table)
		if parent := relations[key.Table]; parent != nil && parent.unreadable == "" && !r.guessed {
			c.Comparison, t.graph.parents[at] = comparisonOf(child, parent, key), t.source.layOut(parent.definition)
		}
		cascades, t.graph.all, t.graph.byParent[at] = append(cascades, c), append(t.graph.all, c), append(t.graph.byParent[at], c)
	}
	t.traced[child] = cascades
	return cascades, nil
}

func actionOf(rule string, cascade supervision.Action) supervision.Action {
	return map[string]supervision.Action{"CASCADE": cascade, "SET NULL": supervision.SetNull}[rule]
}

// completeRules finds the rules that information_schema did not show. MariaDB hides them there from a user who has only SELECT.
func (s *source) completeRules(ctx context.Context, r *relation) error {
	if !slices.ContainsFunc(r.constraints, func(name string) bool { return r.rules[name] == rules{} }) {
		return nil
	}
	var created string
	rows, err := s.queryRows(ctx, "SHOW CREATE TABLE "+quoteName(r.Schema, r.Name))
	if code := errorCode(err); err != nil && code != mysql.ER_TABLEACCESS_DENIED_ERROR && code != mysql.ER_NO_SUCH_TABLE {
		return err
	} else if len(rows) > 0 {
		created = rows[0][1]
	}
	for _, name := range r.constraints {
		r.rules[name] = rulesIn(created, name)
	}
	return nil
}

var actingRule = regexp.MustCompile(`ON (DELETE|UPDATE) (CASCADE|SET NULL)`)

// rulesIn reads a constraint's rules from SHOW CREATE TABLE. If it is not there, they are taken to cascade.
func rulesIn(created, constraint string) (found rules) {
	_, rest, listed := strings.Cut(created, "\n  CONSTRAINT "+quoteName(constraint)+" FOREIGN KEY ")
	if !listed {
		return rules{"CASCADE", "CASCADE", true}
	}
	line, _, _ := strings.Cut(rest, "\n")
	for _, match := range actingRule.FindAllStringSubmatch(line[strings.LastIndexByte(line, ')')+1:], -1) {
		if match[1] == "DELETE" {
			found.onDelete = match[2]
		} else {
			found.onUpdate = match[2]
		}
	}
	return found
}

// These collations tell any two texts of printable ASCII apart, the caseless ones but for case. A language's own may not.
var (
	exactCollation    = regexp.MustCompile(`_(bin|(general|0900_as|uca1400_as)_cs)$`)
	caselessCollation = regexp.MustCompile(`^(latin1_swedish|[a-z0-9]+_(general|unicode|unicode_520|(0900|uca1400)_a[is]))(_nopad)?_ci$`)
)

// comparisonOf says how InnoDB matches a foreign key's columns with its parent's.
func comparisonOf(child, parent *relation, key schemas.ForeignKey) capture.Comparison {
	how := capture.ExactValues
	for i, name := range key.Columns {
		own, theirs := child.find(name), parent.find(key.References[i])
		if own < 0 || theirs < 0 {
			return capture.UnknownComparison
		}
		c, p, collation := child.Columns[own], parent.Columns[theirs], child.collations[name]
		switch {
		case c.isText() && p.isText() && exactCollation.MatchString(collation) && how != capture.CaselessText:
			how = capture.ExactText
		case c.isText() && p.isText() && caselessCollation.MatchString(collation) && how != capture.ExactText:
			how = capture.CaselessText
		case c.Type == "varbinary" && p.Type == "varbinary":
		case c.isText() || c.hasLabels() || !c.sameType(p):
			return capture.UnknownComparison
		}
	}
	return how
}
