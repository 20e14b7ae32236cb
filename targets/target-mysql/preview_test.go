package main

import (
	"strings"
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestPreviewHasItsOwnDatabaseWhereItMay(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, d suite.Destination) {
		target := suite.NewTarget(t, d)
		target.AdminExec(t, "CREATE USER "+target.Name+"_few; GRANT SELECT, CREATE VIEW, DROP ON "+target.Name+".* TO "+target.Name+"_few")
		finish(t, target.Start(t, nil), oneRow.Input...)
		host := target.AdminURL[strings.LastIndexByte(target.AdminURL, '@'):]
		for _, c := range []struct{ url, view string }{
			{"mysql://" + target.Name + "_few" + host, target.Name + "._preview_t"},
			{target.AdminURL, target.Name + "_preview.t"},
		} {
			exit, stdout, stderr := target.Start(t, suite.Settings{"url": c.url}, "migrations", "preview").Finish(t)
			if exit != 0 || !strings.HasPrefix(stdout, c.view+" previews") {
				t.Fatalf("exit %d, want the view %s:\n%s%s", exit, c.view, stdout, stderr)
			}
			target.AdminExec(t, "SELECT id FROM "+c.view)
		}
		target.AdminExec(t, "DROP DATABASE "+target.Name+"_preview")
		target.Check(t, suite.Want{"SELECT count(*) FROM information_schema.views WHERE table_schema = database()": "0"})
	})
}
