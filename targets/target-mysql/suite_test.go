package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestStagedRecoversFromAKillAtEveryStatement(t *testing.T) {
	t.Parallel()
	inTurn(t, func(t *testing.T, d suite.Destination) {
		d.Settings = suite.Staged(d.Settings)
		target, c := suite.NewTarget(t, d), &cutter{seen: map[string]int{}}
		steps, through := suite.Interrupted(), c.start(t, target.URL)
		finish(t, target.Start(t, nil), steps[0].Input...)
		for i, step := range steps[1:] {
			if target.SetDay(t, step.Day); step.SQL != "" {
				target.Exec(t, step.SQL)
			}
			for runs := 1; ; runs++ {
				p := target.Start(t, suite.Settings{"url": through})
				p.Send(step.Input...)
				exit, _, stderr := p.Finish(t)
				if exit == 0 && runs > 2 {
					break
				}
				if exit != 1 || !brokenOff.MatchString(stderr) || runs > 200 {
					t.Fatalf("phase %d, run %d: exit %d: %s", i+1, runs, exit, stderr)
				}
				target.Check(t, suite.Want{"SELECT a FROM t WHERE id = 1": "10", "SELECT a FROM p WHERE id = 1": "x"})
			}
			target.Check(t, step.Want)
		}
	})
}

func TestStagedKeepsGrants(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		// Only such a user sees others' grants.
		settings, reader := suite.Staged(suite.Settings{"url": target.AdminURL}), target.Name+"_analyst"
		wantGrant := func(table string) {
			t.Helper()
			var got string
			err := target.Admin(t).QueryRow("SELECT table_priv FROM mysql.tables_priv WHERE user = ? AND table_name = ?", reader, table).Scan(&got)
			if err != nil || got != "Select" {
				t.Errorf("the grant on %s is %q, want Select (%v)", table, got, err)
			}
		}
		finish(t, target.Start(t, settings), oneRow.Input...)
		target.AdminExec(t, "CREATE USER "+reader+"; GRANT SELECT ON t TO "+reader)
		finish(t, target.Start(t, settings), suite.Shape{Number: 2, Table: "u", Columns: "1 id int64; 2 a int32; 3 b text(9)"}.Line(), suite.ActivateOf("u", 2))
		wantGrant("t")
		target.SetDay(t, 91)
		finish(t, target.Start(t, settings))
		wantGrant("u")
	})
}
