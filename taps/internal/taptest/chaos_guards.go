package taptest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"segue/tests/replica"
)

// KeepsBack puts a secret in guarded columns, plays random DDL, refreshes, lost logs, plans and kills, and requires after
// each run that the secret is nowhere in the destination, the state files or the logs. Seeds are as for Converges.
func (s Source) KeepsBack(t *testing.T) {
	destinations, kinds := replica.Destinations(), s.destinationKinds()
	for _, seed := range s.seeds(t, 2) {
		kind := kinds[(seed+len(s.Kind))%len(kinds)]
		t.Run(fmt.Sprintf("seed %d into %s", seed, kind), func(t *testing.T) {
			t.Parallel()
			s.spreadSecret(t, replica.New(t, s.Open(t), destinations[kind](t)), rand.New(rand.NewPCG(uint64(seed), 1)))
		})
	}
}

// secretHolder is a table or view, and those of its columns that have the secret besides id.
type secretHolder struct {
	name    string
	secrets []string
}

// spreader makes the statements that spread a secret from the table t.
type spreader struct {
	random        *rand.Rand
	tables, views []*secretHolder
	// viewsFollow is set if a view keeps working when its table is renamed.
	viewsFollow bool
	names       int
}

func (m *spreader) newName(prefix string) string {
	m.names++
	return fmt.Sprintf("%s%d", prefix, m.names)
}

func (m *spreader) pick(from []*secretHolder) *secretHolder { return from[m.random.IntN(len(from))] }

func (m *spreader) create(rows int) []string {
	m.tables = slices.Insert(m.tables, 0, &secretHolder{"t", []string{"card"}})
	return []string{`CREATE TABLE t ` + secretKeyed, `INSERT INTO t VALUES ` + secretRows(rows)}
}

func (m *spreader) beforeRename() (statements []string) {
	if m.viewsFollow {
		return nil
	}
	for _, view := range slices.Backward(m.views) {
		statements = append(statements, `DROP VIEW `+view.name)
	}
	m.views = nil
	return statements
}

func (m *spreader) change() []string {
	table := m.pick(m.tables)
	switch m.random.IntN(7) {
	case 0:
		statements := append(m.beforeRename(), `ALTER TABLE `+table.name+` RENAME TO `+m.newName("attic"))
		if table.name = fmt.Sprint("attic", m.names); m.tables[0] == table {
			statements = append(statements, m.create(5)...)
		}
		return statements
	case 1:
		m.tables = append(m.tables, &secretHolder{m.newName("copy"), slices.Clone(table.secrets)})
		return []string{fmt.Sprintf(`CREATE TABLE copy%d AS SELECT * FROM %s`, m.names, table.name)}
	case 2, 3:
		from, view := m.pick(slices.Concat(m.tables, m.views)), &secretHolder{m.newName("view"), []string{m.newName("c")}}
		m.views = append(m.views, view)
		value := fmt.Sprintf([]string{"%s", "upper(%s)", "coalesce(%s, name)"}[m.random.IntN(3)], from.secrets[m.random.IntN(len(from.secrets))])
		return []string{fmt.Sprintf(`CREATE VIEW %s AS SELECT id, %s AS %s, name FROM %s`, view.name, value, view.secrets[0], from.name)}
	case 4:
		return []string{fmt.Sprintf(`ALTER TABLE %s ADD COLUMN %s int`, table.name, m.newName("n"))}
	default:
		return []string{fmt.Sprintf(`UPDATE %s SET card = '%s-%s', name = 'n%[3]s'`, table.name, secret, m.newName(""))}
	}
}

// reuseName renames a table's card, and gives the name to a new column.
func (m *spreader) reuseName() []string {
	table, renamed := m.pick(m.tables), m.newName("pan")
	table.secrets = append(table.secrets, renamed)
	return append(m.beforeRename(), fmt.Sprintf(`ALTER TABLE %s RENAME COLUMN card TO %s`, table.name, renamed),
		`ALTER TABLE `+table.name+` ADD COLUMN card varchar(40)`)
}

func (s Source) spreadSecret(t *testing.T, p *replica.Pipeline, random *rand.Rand) {
	guards := replica.Settings{"hash_columns": []string{"id", "card"}}
	if random.IntN(2) == 0 {
		guards = replica.Settings{"hash_columns": []string{"id"}, "exclude_columns": []string{"card"}}
	}
	p.Tap, p.Target["on_drop"] = forT(guards), "drop"
	p.Tap["replication_method"] = []string{fullTable, s.bestMethod(), s.bestMethod()}[random.IntN(3)]
	model, story := &spreader{random: random, viewsFollow: s.Spelling.Transactional}, newStory(t, p)
	act := func(statements []string) {
		for _, statement := range statements {
			story.tell(statement[:min(len(statement), 200)])
			s.exec(t, p, statement)
		}
	}
	spread := func(pause time.Duration) {
		for range 1 + random.IntN(3) {
			act(model.change())
			time.Sleep(time.Duration(random.Int64N(int64(pause) + 1)))
		}
	}
	ended := func(how string, result replica.Result, codes ...int) {
		story.ended(t, how, result, codes...)
		lacksSecret(t, p, result)
	}
	command := func(verb string, args ...string) {
		ended(fmt.Sprint(verb, args), replica.Start(t, p.Segue(t, verb, args...)).Wait(t), 0)
	}

	act(model.create(250))
	command("plan", "--parts", "2")
	for range chaosRounds {
		spread(0)
		switch random.IntN(6) {
		case 0:
			// A table whose name and columns both change between two runs is beyond any guard.
			command("run")
			act(model.reuseName())
			if random.IntN(2) == 0 {
				command("teardown") // It loses the log, where the source keeps one for the pipeline.
			}
			command("run", fullRefresh[:random.IntN(2)]...)
		case 1:
			command("run", fullRefresh...)
		case 2:
			command("state reset")
			command("plan", "--parts", "2")
			command("run", "--part", "0")
		case 3:
			run := p.Start(t, fullRefresh[:random.IntN(2)]...)
			spread(60 * time.Millisecond)
			ended("a run, killed", run.Kill(t), 0, killed)
		default:
			run := p.Start(t, "--follow")
			spread(200 * time.Millisecond)
			ended("following, killed", run.Kill(t), killed)
		}
	}
	command("run")
	for _, holder := range slices.Concat(model.tables, model.views) {
		p.Ignore[holder.name] = append([]string{"id"}, holder.secrets...)
	}
	p.Equal(t)
	// A spool is a file with no name, but holds only what passes through the pipe.
	ended("the tap alone", replica.Start(t, p.TapCommand(t, "--state", p.StatePath, "--full-refresh")).Wait(t), 0)
}
