package monitor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// page is Prometheus's text format being written.
type page struct {
	strings.Builder
	pipeline string
}

// family starts a metric, and returns the function that adds its samples. Labels are names and values in turn.
func (p *page) family(name, kind, help string) func(value int64, labels ...string) {
	fmt.Fprintf(p, "# HELP segue_%s %s\n# TYPE segue_%[1]s %[3]s\n", name, help, kind)
	return func(value int64, labels ...string) {
		var pairs []string
		for pair := range slices.Chunk(append([]string{"pipeline", p.pipeline}, labels...), 2) {
			pairs = append(pairs, pair[0]+`="`+labelEscapes.Replace(strings.ToValidUTF8(pair[1], "\uFFFD"))+`"`)
		}
		fmt.Fprintf(p, "segue_%s{%s} %d\n", name, strings.Join(pairs, ","), value)
	}
}

// gauge leaves out a value that is not known, which a zero would misreport.
func (p *page) gauge(name, help string, value *int64) {
	if value != nil {
		p.family(name, "gauge", help)(*value)
	}
}

func (m *Monitor) exposition(v view) string {
	p := &page{pipeline: m.pipeline}
	var healthy int64
	if m.ailment(v) == "" {
		healthy = 1
	}
	p.gauge("healthy", "1 if /healthz answers 200.", &healthy)
	p.gauge("start_time_seconds", "When the run started.", new(m.started.Unix()))
	if !v.LastRun.IsZero() {
		p.gauge("last_commit_time_seconds", "When a state was last committed.", new(v.LastRun.Unix()))
	}
	if v.Log != nil {
		p.gauge("lag_bytes", "The source's log after the committed position.", v.Log.LagBytes)
		p.gauge("slot_retained_bytes", "The WAL that the slot holds on the source.", v.Log.RetainedBytes)
		p.gauge("slot_limit_bytes", "The source's max_slot_wal_keep_size.", v.Log.LimitBytes)
	}
	phase := p.family("table_phase", "gauge", "1 for the phase that a table is in.")
	for _, table := range v.Tables {
		phase(1, "stream", table.Stream, "phase", string(table.Phase))
	}
	parked := p.family("table_parked", "gauge", "1 for a table that gets no rows until its remedy is applied.")
	for _, table := range v.Parked {
		parked(1, "stream", table.Stream, "cause", table.Cause(), "remedy", table.Remedy)
	}
	m.writeCounts(p)
	return p.String()
}

func (m *Monitor) writeCounts(p *page) {
	m.countMu.Lock()
	defer m.countMu.Unlock()
	streams := slices.Sorted(maps.Keys(m.loaded))
	rows := p.family("rows_total", "counter", "Rows that this run has committed.")
	for _, stream := range streams {
		l := m.loaded[stream]
		rows(l.Upserted, "stream", stream, "action", "upserted")
		rows(l.Deleted, "stream", stream, "action", "deleted")
		rows(l.Rejected, "stream", stream, "action", "rejected")
	}
	changes := p.family("schema_changes_total", "counter", "Schema changes that this run has committed.")
	for _, stream := range streams {
		changes(m.loaded[stream].SchemaChanges, "stream", stream)
	}
	copied := p.family("copy_rows", "gauge", "Rows that a table's latest copy has read.")
	for _, stream := range slices.Sorted(maps.Keys(m.copies)) {
		copied(m.copies[stream].Rows, "stream", stream)
	}
}
