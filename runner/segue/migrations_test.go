package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// ledgerTarget logs its calls. It has a migration while the file "status" exists, and otherwise runs the file "load".
var ledgerTarget = ourTarget(`{"run":1}`, `shift 2; echo "$*" >>calls
case "$1 $2" in
"migrations notified") printf ',"%s"' "$4" >>notified;;
"migrations preview") echo '[{"table":"orders","view":"preview.orders"}]';;
migrations*) [ -e status ] || exec echo '[]'
	echo '[{"id":1,"table":"orders","opened_at":"2026-01-01T00:00:00Z","deadline":"2026-04-01T00:00:00Z",'"$(cat status)"',
		"notified":[""'"$(cat notified 2>/dev/null)"']}]';;
*) . ./load;;
esac`)

func newLedgerRig(t *testing.T, tap string) *rig {
	r := newRig(t, ours(tap), ledgerTarget)
	r.write("load", "cat")
	r.write("clock", "2026-01-02T00:00:00Z")
	return r
}

// hook is a webhook that delivers the event of each notice.
type hook chan string

// addHook adds one to p.yaml.
func (r *rig) addHook() hook {
	events := make(hook, 100)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var notice struct{ Event string }
		_ = json.NewDecoder(request.Body).Decode(&notice)
		events <- notice.Event
	}))
	r.Cleanup(server.Close)
	r.write("p.yaml", r.read("p.yaml")+"\nnotify: {webhook: '"+server.URL+"'}")
	return events
}

// want waits for these events, and fails on any more that have come.
func (h hook) want(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for len(got) < len(want) || len(h) > 0 {
		select {
		case event := <-h:
			got = append(got, event)
		case <-time.After(patience):
			t.Fatalf("gave up waiting for %v, with %v", want, got)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the notices were %v, want %v", got, want)
	}
}

func TestMigrationsCommandsReachTheTarget(t *testing.T) {
	r := newLedgerRig(t, "")
	r.segue(0, "migrations", "list", "p.yaml", "--json").wantJSON("[]")
	r.write("status", `"status":"open"`)
	for args, want := range map[string]string{
		"list --all":                            "list --all --json",
		"complete --table a":                    "complete --table a --json",
		"postpone --table a --days 5 --table a": "postpone --days 5 --table a --json",
		"preview":                               "preview --json",
	} {
		r.write("calls", "")
		if out := r.segue(0, strings.Fields("migrations "+args+" p.yaml")...).stdout.String(); !strings.Contains(out, "orders") {
			t.Errorf("%s printed %q", args, out)
		}
		r.wantFile("calls", "migrations "+want+" --supervised")
	}
	r.segue(2, "migrations", "postpone", "p.yaml", "--days", "0").wantStderr("1 or more")
	r.segue(2, "migrations", "complete", "p.yaml", "--table", "").wantStderr("--table is empty")
	r.segue(2, "report", "p.yaml").wantStderr("-o report.html")
}

func TestOnlyAStagedRunAsksForItsWindows(t *testing.T) {
	r := newLedgerRig(t, "")
	r.write("status", `"status":"open"`)
	r.segue(0, "run", "p.yaml")
	r.wantFile("calls", "--run 1 --park --supervised")

	r.write("p.yaml", "tap: {command: ./tap}\ntarget: {command: ./target, config: {schema_changes: staged}}")
	r.write("load", "fail 3 bad")
	r.write("calls", "")
	if got := r.segue(3, "run", "p.yaml").summary().Migrations; len(got) != 1 || got[0].Table != "orders" {
		t.Errorf("the summary has %+v", got)
	}
	r.wantFile("calls", "--run 1 --park --supervised\nmigrations list --all --json --brief --supervised")

	r.write("status", "garbage")
	r.write("load", "cat")
	r.segue(0, "run", "p.yaml").wantStderr("cannot tell which migrations are open")
}

func TestWhichEndsOfARunAreReported(t *testing.T) {
	r := newLedgerRig(t, "[ -e slow ] || exit 0; echo yes >running; sleep 600")
	notices := r.addHook()
	r.write("load", "fail 3 bad")
	r.segue(3, "run", "p.yaml", "--dry-run")
	notices.want(t)
	r.segue(3, "run", "p.yaml")
	notices.want(t, "run_failed")

	r.write("status", `"status":"open"`)
	r.write("load", "fail 6 held")
	r.segue(6, "run", "p.yaml")
	r.write("load", "cat")
	r.write("slow", "")
	run := r.start("run", "p.yaml")
	r.awaitFile("running")
	_ = run.cmd.Process.Signal(syscall.SIGTERM)
	run.wait(143)
	notices.want(t)

	// Neither of those broke the series.
	r.write("load", "fail 3 bad")
	r.segue(3, "run", "p.yaml")
	notices.want(t, "migration_opened")
	r.write("tap", "#!/no/such/shell\n")
	r.segue(2, "run", "p.yaml")
	notices.want(t, "run_failed")
	r.write("p.yaml", strings.Replace(r.read("p.yaml"), "hunter2", `"${SEGUE_UNSET}"`, 1))
	r.segue(2, "run", "p.yaml").wantStderr("SEGUE_UNSET is not set")
	notices.want(t, "run_failed")
}

func TestAFollowingRunSendsNoticesAsTheyFallDue(t *testing.T) {
	r := newLedgerRig(t, "cat")
	notices := r.addHook()
	r.write("load", `until [ -s status ]; do sleep 0.05; done
		echo '{"level":"INFO","loaded":[{"stream":"s","schema_changes":1}]}' >&2; cat`)
	run := r.start("run", "p.yaml", "--follow")
	r.eventually("the first look", func() bool { return strings.Contains(r.read("calls"), "--brief") })
	r.write("status", `"status":"open"`)
	notices.want(t, "migration_opened")
	r.segue(0, "migrations", "postpone", "p.yaml")
	r.write("clock", "2026-03-30T00:00:00Z")
	notices.want(t, "migration_closing")
	_ = run.cmd.Process.Signal(syscall.SIGTERM)
	if got := run.wait(0).summary().Migrations; len(got) != 1 {
		t.Errorf("the summary has %+v", got)
	}
}
