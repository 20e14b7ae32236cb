package connector

import (
	"bytes"
	"encoding/json"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"segue/protocol"
	"segue/protocol/supervision"
	"segue/runner/internal/pipeline"
)

// FuzzStderr reads its input as what a program logs, cut into writes of any size, and as the middle of a secret that it logs.
func FuzzStderr(f *testing.F) {
	for _, seed := range []string{
		`{"level":"INFO","msg":"a","attrs":{"k":"v"},"loaded":[{"stream":"s","upserted":1}],"finished":true}` + "\r\n\npanic: cut",
		`{"level":"ERROR","msg":"b","failure":{"code":4,"remedy":"%s"}}`, `{"level":"ERROR","failure":{}}`, `{"level":"ERROR","failure":{"code":256}}`,
		`p@ss "w%rd'\`, "-----\nline two\r\n-----", "",
	} {
		f.Add(seed, uint8(2))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		events, process := overhear(&Program{Ours: true, secrets: newSecrets()}, text, len(text)+1)
		if pieced, _ := overhear(&Program{Ours: true, secrets: newSecrets()}, text, int(size)+1); !reflect.DeepEqual(pieced, events) {
			t.Errorf("in pieces: %+v\nwhole: %+v", pieced, events)
		}
		if err := process.explain(nil); (err != nil) != (process.failure != nil) || err != nil && uint8(protocol.CodeOf(err)) == 0 {
			t.Errorf("the failure %+v gives exit %d", process.failure, protocol.CodeOf(err))
		}
		checkSecret(t, "Zq7-Zq7"+text+"Xk9-Xk9", int(size)+1)
	})
}

// checkSecret has another maker's program print a secret in each spelling that a message may give it.
func checkSecret(t *testing.T, secret string, size int) {
	address := "db://" + url.UserPassword("u", secret).String() + "@host/d"
	for _, config := range []map[string]any{{"auth": map[string]any{"api_key": secret}}, {"dsn": address}} {
		program := &Program{}
		program.learnSecrets(pipeline.Connector{Config: config})
		events, process := overhear(program, strings.Join([]string{"a " + secret + secret + " b", strconv.Quote(secret), address, "z" + secret}, "\n"), size)
		shown, _ := json.Marshal([]any{events, process.lastLine})
		if len(events) < 4 || bytes.Contains(shown, []byte("Zq7-Zq7")) || bytes.Contains(shown, []byte("Xk9-Xk9")) {
			t.Errorf("with %q, the log is %s", config, shown)
		}
	}
}

func overhear(program *Program, text string, size int) (events []supervision.Event, process *Process) {
	program.listen = func(_ string, event supervision.Event) { events = append(events, event) }
	process = &Process{program: program, finished: make(chan struct{}, 1)}
	lines := NewLineWriter(process.hear)
	for piece := range slices.Chunk([]byte(text), size) {
		_, _ = lines.Write(piece)
	}
	lines.Flush()
	return events, process
}
