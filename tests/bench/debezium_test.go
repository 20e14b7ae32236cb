package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Debezium's defaults, but for what makes it print one line for each change, without the schema.
// Its MySQL connector reads MariaDB too.
const debeziumSettings = `name=bench
connector.class=io.debezium.connector.mysql.MySqlConnector
topic.prefix=bench
database.hostname=%s
database.port=%s
database.user=%s
database.password=%s
database.server.id=4242
database.include.list=%s
snapshot.mode=no_data
include.schema.changes=false
tombstones.on.delete=false
converter.schemas.enable=false
offset.storage=org.apache.kafka.connect.storage.FileOffsetBackingStore
offset.storage.file.filename=%s/offsets
schema.history.internal=io.debezium.storage.file.history.FileSchemaHistory
schema.history.internal.file.filename=%[6]s/history
`

func debezium(t *testing.T, b *bench) {
	home := peerPath(t, "debezium")
	jars, _ := filepath.Glob(filepath.Join(home, "lib", "debezium-embedded-*.jar"))
	if _, err := os.Stat(filepath.Join(home, "ReadLog.class")); err != nil || jars == nil {
		b.missing(t, "Debezium", "a JDK 17 and Maven if that script asks for them")
	}
	b.versions["Debezium"] = strings.TrimSuffix(strings.TrimPrefix(filepath.Base(jars[0]), "debezium-embedded-"), ".jar")
	java := b.tool(t, "java", "default-jdk-headless")
	l := b.newBinlog(t)
	at := parseAddress(t, l.db.AdminURL)
	settings := fmt.Sprintf(debeziumSettings, at.host, at.port, at.user, at.password, l.db.Name, b.directory(t))
	read := func(t *testing.T, settings string, count int) *exec.Cmd {
		return b.peer(t, java, "-cp", home+":"+home+"/lib/*", "ReadLog", writeFile(t, "engine.properties", []byte(settings)), fmt.Sprint(count))
	}
	start(t, read(t, settings+"heartbeat.interval.ms=100\noffset.flush.interval.ms=0\n", 0)).wait(t)
	l.write(t)
	b.compare(t, contest{
		work: l.work(), baseline: "Debezium's embedded engine, with the JVM's start",
		ours: b.tapReading(l),
		theirs: func(t *testing.T) usage {
			used, _ := b.decode(t, l, read(t, settings, l.changes()), `"op":"[cud]"`)
			return used
		},
	})
}
