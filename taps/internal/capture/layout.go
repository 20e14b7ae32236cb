package capture

import (
	"fmt"
	"reflect"
	"slices"

	"segue/protocol"
	"segue/schemas"
)

// layout is the user's settings applied to a table. Columns go by source id.
type layout struct {
	Method string   `json:"method"`
	Key    []string `json:"key,omitempty"`
	// Cursors are the replication key and the created key, or the one of them that is set.
	Cursors []string `json:"cursors,omitempty"`
	Deleted string   `json:"deleted,omitempty"`
	Omitted []string `json:"omitted,omitempty"`
	// Late are the omitted columns that new_columns keeps out.
	Late   []string `json:"late,omitempty"`
	Hashed []string `json:"hashed,omitempty"`
	// Filter and HashKey are fingerprints of those settings.
	Filter  string `json:"filter,omitempty"`
	HashKey string `json:"hash_key,omitempty"`
	// Pins and Guards tie the column names in the settings to ids, so that they follow a rename.
	Pins   map[string]string   `json:"pins,omitempty"`
	Guards map[string][]string `json:"guards,omitempty"`
	// Inherited are the omitted or hashed columns that the table's own settings do not name: their guard followed
	// the values here from another table. FilterInherited says the same of Filter. Neither may erase what is stored.
	Inherited       []string `json:"inherited,omitempty"`
	FilterInherited bool     `json:"filter_inherited,omitempty"`
	fieldLayout
}

func (l layout) columnIDs() []string {
	ids := slices.Concat(l.Key, l.Cursors, l.Omitted, l.Hashed)
	for _, guarded := range l.Guards {
		ids = append(ids, guarded...)
	}
	if l.Deleted != "" {
		ids = append(ids, l.Deleted)
	}
	return ids
}

// translated returns the layout with the ids that its columns have, by name, in another table.
func (l layout) translated(old, now *Table) layout {
	translate := func(ids ...string) []string {
		translated := []string{}
		for _, id := range ids {
			if i := old.ColumnByID(id); i >= 0 && now.ColumnIndex(old.Columns[i].Name) >= 0 {
				translated = append(translated, now.Columns[now.ColumnIndex(old.Columns[i].Name)].ID)
			}
		}
		return translated
	}
	carried := layout{Late: translate(l.Late...), Pins: map[string]string{}, Guards: map[string][]string{}}
	for name, id := range l.Pins {
		if ids := translate(id); len(ids) > 0 {
			carried.Pins[name] = ids[0]
		}
	}
	for name, ids := range l.Guards {
		carried.Guards[name] = translate(ids...)
	}
	return carried
}

func sameLayout(a, b layout) bool {
	for _, l := range []*layout{&a, &b} {
		if len(l.Pins) == 0 {
			l.Pins = nil
		}
		if len(l.Guards) == 0 {
			l.Guards = nil
		}
	}
	return reflect.DeepEqual(a, b)
}

// resolver lays out one description of a table.
type resolver struct {
	layout
	table *Table
	// old and before are the table's last description and layout.
	old    *Table
	before layout
}

// resolve lays out a new description of the stream's table, all but its Method.
func (s *Stream) resolve(now *Table) (layout, error) {
	r := &resolver{table: now, old: s.Source, before: s.layout}
	if r.Pins, r.Guards = map[string]string{}, map[string][]string{}; now.ID != s.Source.ID {
		r.before = s.translated(s.Source, now)
	}
	own := s.settings
	if own.ReplicationMethod == Incremental && own.ReplicationKey == "" && own.CreatedKey == "" && s.engine.settings.ProposeKeys {
		own.ReplicationKey, own.CreatedKey = proposeKeys(own.withoutInherited(now), r.before.Pins)
	}
	err := r.resolveKeys(own)
	if err == nil {
		err = r.resolvePrivacy(own, s.engine.settings)
	}
	if err == nil {
		err = r.applyGuards(own, s.engine.settings)
	}
	if err == nil && now.Documents {
		err = r.resolveFields(s)
	}
	return r.layout, err
}

func (r *resolver) unknown(setting, name string) error {
	var columns []string
	for _, column := range r.table.Columns {
		columns = append(columns, column.Name)
	}
	return protocol.Errorf(protocol.ExitUsage, "%s: %s names %q, which is not one of its columns%s",
		r.table.QualifiedName(), setting, name, Suggest(name, columns)).
		WithRemedy("Correct %s in the tap's streams setting or catalog.", setting)
}

func (r *resolver) refuse(format string, args ...any) error {
	return protocol.Errorf(protocol.ExitUsage, "%s: %s", r.table.QualifiedName(), fmt.Sprintf(format, args...)).
		WithRemedy("Change the table's entry in the tap's streams setting.")
}

// pin returns the ids of the named columns. Empty names are passed over.
func (r *resolver) pin(setting string, names ...string) (ids []string, err error) {
	for _, name := range names {
		i := r.table.ColumnByID(r.before.Pins[name])
		if i < 0 {
			i = r.table.ColumnIndex(name)
		}
		if i >= 0 {
			r.Pins[name], ids = r.table.Columns[i].ID, append(ids, r.table.Columns[i].ID)
		} else if name != "" {
			return nil, r.unknown(setting, name)
		}
	}
	return ids, nil
}

func (r *resolver) resolveKeys(own StreamSettings) (err error) {
	if r.Key, err = r.pin("key", own.Key...); err != nil {
		return err
	}
	if len(r.Key) == 0 {
		r.Key = sourceKey(r.table)
	}
	if own.ReplicationMethod == Incremental {
		for _, cursor := range [][2]string{{"replication_key", own.ReplicationKey}, {"created_key", own.CreatedKey}} {
			ids, err := r.pin(cursor[0], cursor[1])
			if err != nil {
				return err
			}
			r.Cursors = append(r.Cursors, ids...)
		}
	}
	deleted, err := r.pin("deleted_key", own.DeletedKey)
	if len(deleted) > 0 {
		if r.Deleted = deleted[0]; len(r.Key) == 0 {
			return r.refuse("deleted_key needs a primary key, or the key setting")
		}
	}
	return err
}

func (r *resolver) resolvePrivacy(own StreamSettings, settings Settings) (err error) {
	if r.Omitted, err = r.guard(byExcludeColumns, own.ExcludeColumns, own); err != nil {
		return err
	}
	if r.Hashed, err = r.guard(byHashColumns, own.HashColumns, own); err != nil {
		return err
	}
	overlap := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(id string) bool { return slices.Contains(b, id) })
	}
	switch {
	case overlap(r.Omitted, r.Key):
		return r.refuse("exclude_columns names a column of the key; hash it instead")
	case overlap(slices.Concat(r.Omitted, r.Hashed), r.Cursors):
		return r.refuse("a replication key cannot be excluded or hashed, since the state holds its value")
	case len(own.HashColumns) > 0 && settings.HashKey == "":
		return r.refuse("hash_columns needs the hash_key setting")
	case len(r.Hashed) > 0:
		r.HashKey = fingerprint(settings.HashKey)
	}
	r.Filter = fingerprint(own.Where)

	for _, name := range own.deselected {
		// A catalog may be older than the table, so a name that it lacks is no mistake.
		ids, _ := r.pin("", name)
		r.omit(ids...)
	}
	if settings.NewColumns != "exclude" {
		return nil
	}
	added := r.newColumns()
	for _, c := range r.table.Columns[:r.table.firstPromoted()] {
		late := slices.Contains(r.before.Late, c.ID) || slices.ContainsFunc(added, func(a schemas.Column) bool { return a.ID == c.ID })
		unlisted := own.listed != nil && !slices.Contains(own.listed, c.Name)
		if own.listed == nil && late || unlisted && (late || r.old == r.table) {
			r.Late = append(r.Late, c.ID)
		}
	}
	r.omit(r.Late...)
	return nil
}

// omit leaves out columns, but never one of the key.
func (r *resolver) omit(ids ...string) {
	for _, id := range ids {
		if !slices.Contains(r.Key, id) && !slices.Contains(r.Omitted, id) {
			r.Omitted = append(r.Omitted, id)
		}
	}
}

// newColumns returns those that the last description lacks.
func (r *resolver) newColumns() []schemas.Column {
	return slices.DeleteFunc(slices.Clone(r.table.Columns), func(c schemas.Column) bool {
		if r.old.ID != r.table.ID {
			return r.old.ColumnIndex(c.Name) >= 0
		}
		return r.old.ColumnByID(c.ID) >= 0
	})
}

func sourceKey(table *Table) []string {
	var ids []string
	for _, i := range table.KeyColumns() {
		ids = append(ids, table.Columns[i].ID)
	}
	return ids
}

// chooseMethod returns the method that can serve the table and, if that is not
// the wanted one, the reason with its remedy.
func chooseMethod(table *Table, l layout, wanted string, exactlyOnce bool) (method, obstacle string) {
	const nameKey = "give it a primary key, or name unique columns in streams.<table>.key"
	switch {
	case wanted == Incremental && len(l.Cursors) == 0:
		obstacle = "it has no replication key; name one in streams.<table>.replication_key or created_key"
	case wanted == Incremental && len(l.Key) == 0:
		obstacle = "it has no key, so rows read twice would be duplicated; " + nameKey
	case wanted != LogBased:
	case table.LogObstacle != "":
		obstacle = table.LogObstacle
	case !table.WholeOldRows && (len(l.Key) == 0 || !slices.Equal(l.Key, sourceKey(table))):
		obstacle = "its log does not identify rows by the chosen key; have the source log whole old rows, or use the primary key"
	case len(l.Key) == 0 && l.Filter != "":
		obstacle = "it has no key, so changed rows cannot be held against its where; " + nameKey
	case len(l.Key) == 0 && !exactlyOnce:
		obstacle = "it has no key, so its log is safe only under segue run with a Segue target; " + nameKey
	}
	if obstacle != "" {
		return FullTable, obstacle
	}
	return wanted, ""
}
