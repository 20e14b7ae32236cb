package main

import (
	"testing"

	suite "segue/targets/internal/targettest"
)

func TestDefaultPrivilegesWidenNoGrant(t *testing.T) {
	t.Parallel()
	// grants lists who but the owner may do what, on every table and view of the user's, and on their columns.
	const grants = `SELECT concat_ws(' ', name, CASE grantee WHEN 0 THEN 'public' ELSE grantee::regrole::text END, privilege_type, CASE WHEN is_grantable THEN 'grantable' END) COLLATE "C"
		FROM (
			SELECT c.oid, relname::text, relacl FROM pg_class c
			UNION ALL SELECT c.oid, relname || '.' || attname, attacl FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
		) AS listed (oid, name, acl) JOIN pg_class c USING (oid), aclexplode(acl)
		WHERE grantee <> relowner AND pg_get_userbyid(relowner) = current_user AND relname NOT LIKE '\_segue%' AND c.oid > 16383 ORDER BY 1`
	const defaults = "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO pg_monitor, PUBLIC; ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO pg_read_all_stats WITH GRANT OPTION"
	first := suite.Step{SQL: defaults, Input: suite.Closed(suite.Ours(1, "1 id int64; 2 a int32"), suite.Row(`"id":1,"a":10`))}
	const kept = "t pg_read_all_stats SELECT; t.id pg_monitor SELECT"
	revoked := suite.Step{
		SQL:  "REVOKE ALL ON t FROM pg_monitor, PUBLIC; REVOKE GRANT OPTION FOR SELECT ON t FROM pg_read_all_stats; GRANT SELECT (id) ON t TO pg_monitor",
		Want: suite.Want{grants: kept},
	}
	const viewGrants = "; v.a pg_monitor SELECT"
	views := suite.Step{
		SQL: `CREATE VIEW v AS SELECT id, a FROM t; CREATE MATERIALIZED VIEW w AS SELECT * FROM v;
			REVOKE ALL ON v, w FROM pg_monitor, pg_read_all_stats, PUBLIC; GRANT SELECT (a) ON v TO pg_monitor; REVOKE DELETE ON v FROM CURRENT_USER`,
		Want: suite.Want{grants: kept + viewGrants},
	}
	retyped := suite.Ours(3, "1 id int64; 2 a bool")
	renamed := suite.Closed(suite.Shape{Number: 2, Table: "u", Columns: "1 id int64; 2 a int32"}.Line())
	suite.RunScenarios(t, destination, []suite.Scenario{
		{Name: "a wider type, and a rebuild", Steps: []suite.Step{
			first, revoked, views,
			{
				Input: suite.Closed(suite.Ours(2, "1 id int64; 2 a int64")),
				Want:  suite.Want{grants: kept + viewGrants, "SELECT relacl::text LIKE '%=arwD%' FROM pg_class WHERE relname = 'v'": "t"},
			},
			{Input: suite.Closed(retyped), Want: suite.Want{grants: kept + "; t_incoming pg_read_all_stats SELECT" + viewGrants}},
			{
				SQL:   "REVOKE ALL ON t FROM pg_read_all_stats",
				Input: suite.Closed(retyped, suite.RowOf("t", 2, `"id":1,"a":true`), suite.Activate(2)),
				Want:  suite.Want{grants: "t.id pg_monitor SELECT; t_backup.id pg_monitor SELECT" + viewGrants, "SELECT * FROM v": "1|t"},
			},
		}},
		{Name: "a copy under a new name", Settings: suite.Settings{"schema_changes": "additive"}, Steps: []suite.Step{
			first, revoked, {Input: renamed, Want: suite.Want{grants: kept + "; u pg_read_all_stats SELECT"}},
		}},
		{Name: "a staged rename and its preview", Settings: suite.Staged(nil), Steps: []suite.Step{
			first, revoked,
			{Input: renamed, Want: suite.Want{grants: kept + "; u pg_read_all_stats SELECT; u.id pg_monitor SELECT"}},
			{Args: []string{"migrations", "preview"}, Want: suite.Want{grants: kept + "; u pg_read_all_stats SELECT; u.id pg_monitor SELECT"}},
		}},
		{Name: "an incoming table lacks the row security of the old one", Steps: []suite.Step{
			first,
			{
				SQL: "ALTER TABLE t ENABLE ROW LEVEL SECURITY", Input: suite.Closed(retyped),
				Want: suite.Want{"SELECT has_table_privilege('pg_monitor', 't', 'SELECT'), has_table_privilege('pg_monitor', 't_incoming', 'SELECT')": "t|f"},
			},
		}},
		{Name: "a table that takes a dropped one's name", Steps: []suite.Step{
			first, revoked,
			{
				Input: suite.Closed(suite.Shape{Number: 2, Dropped: true, Columns: "1 id int64; 2 a int32"}.Line(), suite.Shape{ID: "200", Columns: "1 id int64"}.Line()),
				Want:  suite.Want{grants: "t pg_read_all_stats SELECT; t_old pg_read_all_stats SELECT; t_old.id pg_monitor SELECT"},
			},
		}},
	})
}
