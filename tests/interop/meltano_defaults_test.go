//go:build interop

package interop

import (
	"fmt"
	"regexp"
	"testing"

	"segue/tests/replica"
	"segue/tests/servers"
)

// Two extractors on one server, each with a table orders, and plugins that are told no schema and no name.
func meltanoKeepsExtractorsApart(t *testing.T, m *meltanoProject) {
	other := replica.New(t, servers.Postgres(t), m.Destination)
	other.Source.Exec(t, `CREATE TABLE orders (id int PRIMARY KEY, note text); INSERT INTO orders VALUES (1, 'other'), (9, 'other')`)
	other.Target["schema"], m.Ignore["customers"] = "tap_other", nil
	m.env = append(m.env, "OTHER_URL="+other.Source.URL)
	m.configure(t, `plugins:
  extractors:
  - {name: tap-postgres, config: {url: "${SHOP_URL}", replication_method: LOG_BASED}}
  - {name: tap-other, inherit_from: tap-postgres, config: {url: "${OTHER_URL}"}}
  loaders: [{name: target-postgres, config: {url: "${WAREHOUSE_URL}"}}]`)
	m.shell(t, `meltano run tap-postgres target-postgres tap-other target-postgres`)
	m.Equal(t)
	other.Equal(t)
	for schema, p := range map[string]*replica.Pipeline{"tap_postgres": m.Pipeline, "tap_other": other} {
		slots := p.Source.Rows(t, meltanoSlots)
		names := p.Destination.Rows(t, `SELECT replace(pipeline, '-', '_') FROM `+schema+`._segue_pipelines`)
		if got := fmt.Sprint(slots, names); !regexp.MustCompile(`^\[\[segue_` + schema + `\w*\]\] \[\[` + schema + `\]\]$`).MatchString(got) {
			t.Errorf("%s has the slots and pipelines %s", schema, got)
		}
	}
}

// A project whose definitions had no defaults takes the new ones, with the changelog's upgrade step.
func meltanoKeepsEarlierPlaces(t *testing.T, m *meltanoProject) {
	delete(m.Target, "schema")
	current := m.read(t, "meltano.yml")
	m.write(t, "meltano.yml", regexp.MustCompile(`(?m)^ +value: \$\{MELTANO_\w+\}\n`).ReplaceAll(current, nil))
	m.example(t, "Run")
	m.Equal(t)

	m.write(t, "meltano.yml", current)
	m.configure(t, `plugins: {loaders: [{name: target-postgres, config: {url: "${WAREHOUSE_URL}", hard_delete: true, name: default, schema: ""}}]}`)
	m.Source.Exec(t, `DELETE FROM orders WHERE id = 1`)
	wantMeltanoCounts(t, m.example(t, "Run"), map[string]int{"public-orders": 1})
	m.Equal(t)
}
