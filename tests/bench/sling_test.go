package bench

import (
	"runtime"
	"testing"
)

func slingFromPostgres(t *testing.T, b *bench) { sling(t, b, "postgres", "PostgreSQL") }

func slingFromMariaDB(t *testing.T, b *bench) { sling(t, b, "mariadb", "MariaDB") }

func sling(t *testing.T, b *bench, kind, title string) {
	program := b.fromPyPI(t, "sling-linux-"+runtime.GOARCH, "lib/*/site-packages/sling_linux_*/bin/sling-linux-*")
	source, want := b.fixture(t, kind)
	schema := "public"
	if kind == "mariadb" {
		schema = source.Name
	}
	b.compare(t, contest{
		work: title + " → PostgreSQL, first copy", baseline: "Sling, which makes no key",
		ours: b.segueCopy(source, want),
		theirs: func(t *testing.T) usage {
			destination := b.destination(t)
			used := b.timed(t, b.peer(t, program, "run", "--src-conn", source.URL, "--src-stream", schema+".orders",
				"--tgt-conn", destination.URL, "--tgt-object", "public.orders", "--mode", "full-refresh"))
			want.mustEqual(t, digestOf(t, destination, "orders"))
			return used
		},
	})
}
