package capture

import (
	"fmt"
	"slices"

	"segue/protocol"
)

// layout is the user's settings applied to a table. Columns go by source id.
type layout struct {
	Method  string   `json:"method"`
	Key     []string `json:"key,omitempty"`
	Cursor  string   `json:"cursor,omitempty"`
	Omitted []string `json:"omitted,omitempty"`
	// Pins tie the column names in the settings to ids, so that they follow a rename.
	Pins map[string]string `json:"pins,omitempty"`
}

func (l layout) columnIDs() []string {
	ids := slices.Concat(l.Key, l.Omitted)
	if l.Cursor != "" {
		ids = append(ids, l.Cursor)
	}
	return ids
}

// resolveColumns lays out a table, all but its Method.
func resolveColumns(table *Table, own StreamSettings, pins map[string]string) (layout, error) {
	l := layout{Pins: map[string]string{}}
	find := func(name string) (id string, found bool) {
		i := table.ColumnByID(pins[name])
		if i < 0 {
			i = table.ColumnIndex(name)
		}
		if i < 0 {
			return "", false
		}
		l.Pins[name] = table.Columns[i].ID
		return table.Columns[i].ID, true
	}
	unknown := func(setting, name string) error {
		return protocol.Errorf(protocol.ExitUsage, "%s: %s names %q, which is not one of its columns",
			table.QualifiedName(), setting, name).WithRemedy("Correct %s in the tap's streams setting or catalog.", setting)
	}

	for _, name := range own.Key {
		id, found := find(name)
		if !found {
			return l, unknown("key", name)
		}
		l.Key = append(l.Key, id)
	}
	if len(l.Key) == 0 {
		l.Key = sourceKey(table)
	}
	if own.ReplicationMethod == Incremental && own.ReplicationKey != "" {
		var found bool
		if l.Cursor, found = find(own.ReplicationKey); !found {
			return l, unknown("replication_key", own.ReplicationKey)
		}
	}
	for _, name := range own.ExcludeColumns {
		if id, found := find(name); found && !slices.Contains(l.Key, id) {
			l.Omitted = append(l.Omitted, id)
		}
	}
	return l, nil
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
	case wanted == Incremental && l.Cursor == "":
		obstacle = "it has no replication key; name one in streams.<table>.replication_key"
	case wanted == Incremental && len(l.Key) == 0:
		obstacle = "it has no key, so rows read twice would be duplicated; " + nameKey
	case wanted != LogBased:
	case table.LogObstacle != "":
		obstacle = table.LogObstacle
	case !table.WholeOldRows && (len(l.Key) == 0 || !slices.Equal(l.Key, sourceKey(table))):
		obstacle = "its log does not identify rows by the chosen key; have the source log whole old rows, or use the primary key"
	case len(l.Key) == 0 && !exactlyOnce:
		obstacle = fmt.Sprintf("it has no key, so its log is safe only under segue run with a Segue target; %s", nameKey)
	}
	if obstacle != "" {
		return FullTable, obstacle
	}
	return wanted, ""
}
