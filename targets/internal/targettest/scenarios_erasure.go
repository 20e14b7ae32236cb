package targettest

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"segue/schemas"
)

// guarded returns a SCHEMA with guards. A hashed column must already have the type of a hash.
func guarded(schema string, guards ...schemas.Guard) string {
	listed, _ := json.Marshal(guards)
	for _, g := range guards {
		if column := fmt.Sprintf(`{"id":%q,"type":"text(64)"`, g.ID); g.Kind == schemas.GuardHash {
			schema = strings.Replace(schema, column, column+`,"hashed":true`, 1)
		}
	}
	return strings.Replace(schema, `"version_reason"`, `"guards":`+string(listed)+`,"version_reason"`, 1)
}

func excluded(id, name string) schemas.Guard {
	return schemas.Guard{Kind: schemas.GuardExclude, ID: id, Name: name, Erase: true}
}

func hashed(id, name string) schemas.Guard {
	return schemas.Guard{Kind: schemas.GuardHash, ID: id, Name: name, Erase: true}
}

func inherited(g schemas.Guard) schemas.Guard {
	g.Erase = false
	return g
}

func inDocument(g schemas.Guard) schemas.Guard {
	g.Within = "document"
	return g
}

var filtered = schemas.Guard{Kind: schemas.GuardWhere, ID: "digest", Erase: true}

// swept is a STATE that carries keys of public.t which fail its where.
func swept(keys string) string {
	return strings.TrimSuffix(State(1), "}") + `,"x-segue":{"erase":{"stream":"public-t","keys":[` + keys + `]}}}`
}

// Plain values can be as long as a hash.
var aHash, longSecret = strings.Repeat("a", 64), strings.Repeat("s", 64)

const (
	cardColumns = "1 id int32; 2 card text; 3 note text"
	cards       = "SELECT id, card, note FROM t ORDER BY id"
)

// twoCards loads one live row and one that is marked as deleted.
var twoCards = Step{Input: Closed(Ours(1, cardColumns), Row(`"id":1,"card":"4111","note":"one"`), Row(`"id":2,"card":"`+longSecret+`","note":"two"`), Activate(1), State(1), Delete(`"id":2`))}

func erasureScenarios() []Scenario {
	var byPolicy []Scenario
	for _, policy := range []string{"follow", "additive", "staged"} {
		byPolicy = append(byPolicy, policyErasures(policy)...)
	}
	return slices.Concat(byPolicy, columnErasures, backupErasures, documentErasures, rowErasures)
}

func policyErasures(policy string) []Scenario {
	settings := Settings{"schema_changes": policy}
	hashedRows := map[string]string{"follow": "1|" + aHash + "|one", "additive": "1|" + aHash + "|one; 2|NULL|two", "staged": "1|" + aHash + "|one; 2|NULL|two"}
	formerNames := map[string]Want{
		"follow":   {"SELECT count(pan), count(note) FROM u": "0|2"},
		"additive": {"SELECT count(card), count(pan), count(note) FROM u": "0|0|2", cards: "1|NULL|one; 2|NULL|two"},
		"staged":   {"SELECT count(card), count(pan), count(note) FROM u": "0|0|2", "SELECT count(card), count(pan), count(note) FROM t": "0|0|2"},
	}
	return []Scenario{
		{Name: "a new exclusion erases the column under its former names, under " + policy, Settings: settings, Steps: []Step{
			twoCards,
			{Input: Closed(Shape{Number: 2, Table: "u", Columns: cardColumns}.Line())},
			{Input: Closed(Shape{Number: 3, Table: "u", Columns: "1 id int32; 2 pan text; 3 note text"}.Line())},
			{Input: Closed(guarded(Shape{Number: 4, Table: "u", Columns: "1 id int32; 3 note text"}.Line(), excluded("2", "pan"))), Want: formerNames[policy]},
		}},
		{Name: "new hashing leaves no plain value, under " + policy, Settings: settings, Steps: []Step{
			twoCards,
			{
				Input: Closed(guarded(Ours(2, "1 id int32; 2 card text(64); 3 note text"), hashed("2", "card"))),
				Want:  Want{cards: "1|NULL|one; 2|NULL|two"},
			},
			{
				Input: Closed(guarded(Ours(2, "1 id int32; 2 card text(64); 3 note text"), hashed("2", "card")), RowOf("t", 2, `"id":1,"card":"`+aHash+`","note":"one"`), Activate(2)),
				Want:  Want{cards: hashedRows[policy]},
			},
			{Input: Closed(guarded(Ours(3, "1 id int32; 2 card text(64); 3 note text"), hashed("2", "card"))), Want: Want{cards: hashedRows[policy]}},
		}},
		{Name: "a newly hashed key leaves no plain row, under " + policy, Settings: settings, Steps: []Step{
			twoCards,
			{
				Input: Closed(guarded(Ours(2, "1 id text(64); 2 card text; 3 note text"), hashed("1", "id")), RowOf("t", 2, `"id":"`+aHash+`","card":"4111"`), Activate(2)),
				Want:  Want{"SELECT count(*) FROM t WHERE length(concat(id)) < 64": "0"},
			},
		}},
	}
}

var withoutCard = guarded(Ours(5, "1 id int32; 3 note text"), excluded("2", "card"))

var columnErasures = []Scenario{
	{Name: "a backup is erased under the names of its day, and its other columns stay", Steps: []Step{
		twoCards,
		{Input: Closed(Ours(2, "1 id text; 2 card text; 3 note text"), RowOf("t", 2, `"id":"1","card":"4111","note":"one"`), Activate(2))},
		{Input: Closed(Ours(3, "1 id text; 2 note text; 3 card text"))},
		{
			SQL:   "CREATE TABLE t_backup_2 (id int, card text, note text); INSERT INTO t_backup_2 VALUES (1, 'the', 'user''s')",
			Input: Closed(guarded(Ours(4, "1 id text; 3 card text"), excluded("2", "note"))),
			Want: Want{
				cards: "1|one|NULL", "SELECT id, card, note FROM t_backup ORDER BY id": "1|NULL|one; 2|NULL|two",
				"SELECT card, note FROM t_backup_2": "the|user's",
			},
		},
	}},
	{Name: "a column that is dropped with its exclusion is erased from the backup", Settings: Settings{"on_drop": "drop"}, Steps: []Step{
		twoCards,
		{Input: Closed(Ours(2, "1 id text; 2 card text; 3 note text"), Activate(2))},
		{
			Input: Closed(guarded(Ours(3, "1 id text; 3 note text"), excluded("2", "pan"))),
			Want:  Want{"columns t": "id note", "SELECT count(card), count(note) FROM t_backup": "0|2"},
		},
	}},
	{Name: "old columns and old tables of a guarded name are erased, and another table is not", Steps: []Step{
		twoCards,
		{Input: Closed(Shape{Table: "other", ID: "7", Columns: cardColumns}.Line(), RowOf("other", 1, `"id":1,"card":"ace"`))},
		{Input: Closed(Shape{Number: 2, Columns: cardColumns, Dropped: true}.Line(), Shape{ID: "200", Columns: cardColumns}.Line(), Row(`"id":3,"card":"4333"`))},
		{Input: Closed(Shape{ID: "200", Number: 2, Columns: "1 id int32; 3 note text; 4 card text"}.Line(), Row(`"id":4,"card":"4444"`))},
		{
			Input: Closed(guarded(Shape{ID: "200", Number: 3, Columns: "1 id int32; 3 note text"}.Line(), excluded("4", "card"))),
			Want: Want{
				"SELECT count(*), count(card), count(card_old) FROM t": "2|0|0", "SELECT count(card), count(note) FROM t_old": "0|2",
				"SELECT card FROM other": "ace",
			},
		},
	}},
	{Name: "an erasure commits only with its STATE", Steps: []Step{
		twoCards,
		{Input: []string{withoutCard}, Exit: 1, Want: Want{"SELECT count(card) FROM t": "2"}},
		{Input: Closed(withoutCard), Want: Want{"SELECT count(card) FROM t": "0"}},
	}},
	{Name: "plain values that a replay brings back are erased again", Steps: []Step{
		twoCards,
		{Input: Closed(withoutCard)},
		{
			Input: Closed(Ours(1, cardColumns), Row(`"id":1,"card":"4111","note":"again"`), guarded(Ours(6, "1 id int32; 3 note text; 4 n int32"), excluded("2", "card"))),
			Want:  Want{cards: "1|NULL|again; 2|NULL|two"},
		},
	}},
	{Name: "a parked table is erased, and a refusal in a bare pipe changes nothing", Settings: Settings{"schema_changes": "fail"}, Steps: []Step{
		twoCards,
		{Input: Closed(withoutCard), Exit: 4, Want: Want{"SELECT count(card) FROM t": "2"}},
		{Input: Closed(withoutCard), Args: []string{"--park"}, Stderr: "is parked", Want: Want{cards: "1|NULL|one; 2|NULL|two"}},
	}},
	{Name: "an inherited guard erases nothing, until the user makes it the table's own", Steps: []Step{
		twoCards,
		{
			Input:  Closed(guarded(Ours(2, "1 id int32; 3 note text"), inherited(excluded("2", "card")))),
			Stderr: "still has plain values", Want: Want{"SELECT count(card) FROM t": "2"},
		},
		{Input: Closed(withoutCard), Want: Want{"SELECT count(card) FROM t": "0"}},
	}},
	{Name: "a guard from before erasure is not new to a tap that has lost its state", Steps: []Step{
		twoCards,
		{Input: Closed(Ours(2, "1 id int32; 3 note text"))},
		{
			SQL:    `UPDATE _segue_tables SET definition = replace(definition, 'knows_guards', 'unknown')`,
			Input:  Closed(guarded(Shape{Epoch: "second", Columns: "1 id int32; 3 note text"}.Line(), excluded("2", "card"))),
			Stderr: "still has plain values", Want: Want{"SELECT count(card) FROM t": "2"},
		},
		{
			Input:  Closed(guarded(Shape{Epoch: "second", Number: 2, Columns: "1 id int32; 3 note text"}.Line(), excluded("2", "card"))),
			Stderr: "still has plain values", Want: Want{"SELECT count(card) FROM t": "2"},
		},
	}},
	{Name: "rejected records and stored fills lose a guarded value", Settings: Settings{"on_invalid_record": "reject"}, Steps: []Step{
		{Input: Closed(Ours(1, `1 id int32; 2 card text(8) = "4999"; 3 note text`), Row(`"id":[1],"card":"4111","note":"kept"`), Row(`"id":2,"card":[4222]`))},
		{
			Input: Closed(withoutCard),
			Want: Want{
				"SELECT count(*) FROM _segue_rejected": "2", "SELECT count(*) FROM _segue_rejected WHERE record LIKE '%kept%'": "1",
				"SELECT count(*) FROM _segue_rejected WHERE record LIKE '%card%' OR reason LIKE '%4222%'": "0",
				"SELECT count(*) FROM _segue_tables WHERE definition LIKE '%4999%'":                       "0",
			},
		},
	}},
}

// rebuiltCards follows twoCards, and leaves their rows in t_backup.
var rebuiltCards = Step{Input: Closed(Ours(2, "1 id text; 2 card text; 3 note text"), RowOf("t", 2, `"id":"1","card":"4111","note":"one"`), Activate(2))}

var backupErasures = []Scenario{
	{Name: "a guard that comes with a takeover erases the backup too", Steps: []Step{
		twoCards, rebuiltCards,
		{
			Settings: Settings{"name": "new", "adopt_tables": AdoptAll["adopt_tables"]},
			Input:    Closed(guarded(Ours(3, "1 id text; 3 note text"), excluded("2", "card"))),
			Want:     Want{"SELECT count(card), count(note) FROM t_backup": "0|2"},
		},
	}},
	{Name: "a backup that was taken over is erased under the names of its day", Steps: []Step{
		twoCards, rebuiltCards,
		{Input: Closed(Ours(3, "1 id text; 2 note text; 3 card text"))},
		{Settings: named("new"), Input: Closed(Ours(3, "1 id text; 2 note text; 3 card text"))},
		{
			Settings: named("new"), Input: Closed(guarded(Ours(4, "1 id text; 3 card text"), excluded("2", "note"))),
			Want: Want{"SELECT id, card, note FROM t_backup ORDER BY id": "1|NULL|one; 2|NULL|two"},
		},
	}},
	{Name: "a user's copy in place of a backup is not erased", Steps: []Step{
		twoCards, rebuiltCards,
		{
			SQL:    "DROP TABLE t_backup; CREATE TABLE t_backup AS SELECT * FROM t",
			Input:  Closed(guarded(Ours(3, "1 id text; 3 note text"), excluded("2", "card"), filtered), swept(`{"id":"1"}`)),
			Stderr: "nothing is erased from it", Want: Want{"SELECT id, card FROM t_backup": "1|4111", cards: "none"},
		},
	}},
	{Name: "the backup of a table that had no key is erased", Steps: []Step{
		{Input: Closed(Shape{Key: "none", Columns: cardColumns}.Line(), Row(`"id":1,"card":"4111","note":"one"`), Activate(1))},
		rebuiltCards,
		{Input: Closed(guarded(Ours(3, "1 id text; 3 note text"), excluded("2", "card"))), Want: Want{"SELECT card, note FROM t_backup": "NULL|one"}},
	}},
}

func documentErasure(name, number string) Scenario {
	const columns = "1 id int32; 2 document json"
	return Scenario{Name: name, Steps: []Step{
		{Input: Closed(Ours(1, columns), Row(`"id":1,"document":{"it's \"a\" card":"4111","mail":"a@b","n":`+number+`,"in":{"mail":"deep"}}`), State(1), Delete(`"id":1`))},
		{Input: Closed(guarded(Ours(2, columns), inDocument(inherited(hashed("4", "mail"))))), Stderr: "still has plain values"},
		{
			Input: Closed(guarded(Ours(3, columns), inDocument(excluded("3", `it's "a" card`)), inDocument(hashed("4", "mail")))),
			Want: Want{
				"SELECT count(*) FROM t WHERE concat(document) LIKE '%4111%' OR concat(document) LIKE '%a@b%'":             "0",
				"SELECT count(*) FROM t WHERE concat(document) LIKE '%" + number + "%' AND concat(document) LIKE '%deep%'": "1",
			},
		},
	}}
}

var documentErasures = []Scenario{
	documentErasure("a guarded field leaves stored documents", "17"),
	documentErasure("a guarded field leaves stored documents, whose long numbers keep every digit", "0.12345678901234567890123456789"),
}

var rowErasures = []Scenario{
	{Name: "a where erases the rows that the tap names, from backups and rejected records too", Settings: Settings{"on_invalid_record": "reject"}, Steps: []Step{
		{Input: Closed(Ours(1, cardColumns), Row(`"id":1`), Row(`"id":2`), Row(`"id":3`), Row(`"id":4`), Row(`"id":2,"note":[]`), Row(`"id":4,"note":[]`), Activate(1))},
		{Input: Closed(Ours(2, "1 id text; 2 card text; 3 note text"), RowOf("t", 2, `"id":"1"`), RowOf("t", 2, `"id":"2"`), RowOf("t", 2, `"id":"3"`), RowOf("t", 2, `"id":"4"`), Activate(2))},
		{Input: Closed(Shape{Number: 3, Key: "n", Columns: "1 n text; 2 card text; 3 note text"}.Line(), Delete(`"n":"3"`), Delete(`"n":"4"`))},
		{
			Input: Closed(guarded(Shape{Number: 4, Key: "n", Columns: "1 n text; 2 card text; 3 note text"}.Line(), filtered),
				swept(`{"n":"2"},{"n":"3"},{"n":"01"},{"n":"x"}`), RowOf("t", 3, `"n":"1"`), Activate(3)),
			Want: Want{
				"SELECT n FROM t ORDER BY n": "1; 4", "SELECT id FROM t_backup ORDER BY id": "1; 4",
				"SELECT count(*) FROM _segue_rejected": "1",
			},
		},
	}},
	{Name: "a row that is written after its erasure stays", Steps: []Step{
		twoCards,
		{
			Input: Closed(guarded(Ours(2, cardColumns), filtered), Row(`"id":3`), swept(`{"id":1},{"id":2},{"id":3}`), Row(`"id":1,"note":"back"`)),
			Want:  Want{cards: "1|NULL|back"},
		},
	}},
	{Name: "a where erases from the old and the incoming table, and while parked", Settings: Settings{"schema_changes": "staged"}, Steps: []Step{
		twoCards,
		{Input: Closed(Shape{Number: 2, Key: "note", Columns: cardColumns}.Line(), RowOf("t", 2, `"id":1,"note":"one"`))},
		{
			Settings: Settings{"schema_changes": "fail"}, Args: []string{"--park"}, Stderr: "is parked",
			Input: Closed(guarded(Shape{Number: 3, Key: "note", Columns: "1 id int32; 3 note text"}.Line(), filtered), swept(`{"note":"one"}`)),
			Want:  Want{"SELECT id FROM t": "2", "SELECT id FROM t_incoming": "none"},
		},
	}},
	{Name: "an inherited where erases nothing, and prints the SQL", Steps: []Step{
		twoCards,
		{Input: Closed(Ours(2, "1 id text; 2 card text; 3 note text"), RowOf("t", 2, `"id":"1"`), RowOf("t", 2, `"id":"2"`), Activate(2))},
		{
			Input:  Closed(guarded(Ours(3, "1 id text; 2 card text; 3 note text"), inherited(filtered)), RowOf("t", 3, `"id":"1"`), Activate(3)),
			Stderr: "NOT EXISTS", Want: Want{"SELECT count(*) FROM t": "2", "SELECT count(*) FROM t_backup": "2"},
		},
	}},
}
