package taptest

import (
	"fmt"

	"segue/tests/replica"
)

// Scenario is a history of a source. After each step the destination must equal it.
type Scenario struct {
	Name string
	Ways []Way
	// Only lists the kinds of source that it applies to; nil is all.
	Only []string
	// NotInto lists the kinds of destination that cannot hold what it makes.
	NotInto []string
	// NeedsIDs is set if it applies only where tables and columns have ids, and NeedsNoIDs only where they have none.
	NeedsIDs, NeedsNoIDs bool
	// Cursor is the replication key of table t when the way is Incremental.
	Cursor string
	// Steps start with the one that makes the tables.
	Steps []Step
}

// Step is something that happens between two runs, or while the pipeline follows.
type Step struct {
	// SQL runs in the source, as one transaction where the database can do that.
	SQL string
	// Then runs after it, each entry as a transaction of its own.
	Then []string
	// Put then writes documents, whose first member is id, to the collection t.
	Put []string
	// Promoted, if not nil, lists from here on the columns of t that must equal their fields.
	Promoted []string
	// Instead replaces SQL and Then for a kind of source.
	Instead map[string]string
	// InDestination runs there first. {t} stands for the table t.
	InDestination string
	// Tap and Target change settings from here on, and Args are for this run alone.
	// A pipeline that follows is restarted for them.
	Tap, Target replica.Settings
	Args        []string
	// Complete runs `segue migrations complete` first, and Day, if not 0, first moves the clock that
	// many days past today. Neither restarts a pipeline that follows.
	Complete bool
	Day      int

	Want Want
	// WantByName replaces Want for a source that has no ids.
	WantByName *Want
	// WantByDDL replaces Want for a source that follows the DDL in its log.
	WantByDDL *Want
	// WantInto replaces all of those for a kind of destination.
	WantInto map[string]Want
}

// Want is the outcome of a step. Its zero value asks for equal tables, with no schema change and no re-copy.
type Want struct {
	// Exit is the run's code. Unless it is 0, the tables are not compared.
	Exit int
	// Log lists phrases that the run must log.
	Log []string
	// Equal lists the tables to compare; nil is all of the source's.
	Equal []string
	// Differs turns the comparison off, for a destination that is meant to differ. Query then says how.
	Differs bool
	// Ignore lists, by table, columns that only one side has. It holds until another step names the table.
	Ignore map[string][]string
	// Columns gives a destination table's columns in order. With none, the table must not exist.
	// A collection's _id and id are left out.
	Columns map[string][]string
	// Lacks lists, by table, columns that the destination's table must not have.
	Lacks map[string][]string
	// Absent is a text, in lower case, that must be nowhere in the destination, the state files or the log.
	Absent string
	// Changes are the new rows of the schema history, as "table change [column]", without create_table.
	// Nor do a collection's added and widened columns count, which come as its documents are read.
	Changes []string
	// Recopied lists the tables that must be copied again. No other may be.
	Recopied []string
	// Unparked lists more of them, for the runner alone: a bare pipe parks nothing.
	Unparked []string
	// AnyWay accepts any history and any re-copy, where they depend on timing or on what the source can prove.
	AnyWay bool
	// Migrations, if set, is every migration so far, as "t done; t open".
	Migrations string
	// MostRows, if not 0, bounds the rows that a run under the runner loads. NoRows bounds them at none.
	MostRows int64
	// Query runs in the destination, with {t} for the table t, and must give Rows, their values joined by "|".
	Query string
	Rows  []string
}

// NoRows is a MostRows.
const NoRows = -1

// Way is how a scenario's pipeline is run.
type Way struct {
	name, method  string
	bare, follows bool
}

const (
	fullTable   = "FULL_TABLE"
	incremental = "INCREMENTAL"
	logBased    = "LOG_BASED"
)

// The ways. Those that are not bare go through `segue run`.
var (
	Full            = Way{name: "full", method: fullTable}
	BareFull        = Way{name: "bare full", method: fullTable, bare: true}
	Incremental     = Way{name: "incremental", method: incremental}
	BareIncremental = Way{name: "bare incremental", method: incremental, bare: true}
	Log             = Way{name: "log", method: logBased}
	BareLog         = Way{name: "bare log", method: logBased, bare: true}
	Following       = Way{name: "following", method: logBased, follows: true}
)

// Series is a FROM clause whose column i counts from 1 to n.
func Series(n int) string {
	return fmt.Sprintf(" FROM (WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < %d) SELECT i FROM s) s", n)
}
