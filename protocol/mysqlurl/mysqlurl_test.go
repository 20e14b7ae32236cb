package mysqlurl

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"segue/protocol"
	"segue/protocol/command"
)

func TestNoParameterIsPassedOverInSilence(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	for tail, want := range map[string]string{
		"h/d?user=u&password=a+b%26&port=1": "u:a+b& tcp h:1",
		"/d?host=h":                         " tcp h:3306",
		"u:p@h:1/d?password=q&port=2":       "u:p tcp h:1 warns",
		"u@h/d?socket=run/my.sock":          "u unix run/my.sock",
		"u@h/d?SSL-MODE=VERIFY_IDENTITY":    "u tcp h:3306 verifies",
		"u@h/d?charset=utf8mb4":             "u tcp h:3306 warns",
		"u@h/d?useSSL=true":                 "u tcp h:3306",
		"u@h/d?sslmode=verify-full;a=b":     "refused",
		"u@h/d?port=many":                   "refused",
	} {
		var log strings.Builder
		slog.SetDefault(slog.New(slog.NewTextHandler(&log, nil)))
		got := "refused"
		if address, err := Resolve(command.Endpoint{URL: "mysql://" + tail}); protocol.CodeOf(err) != protocol.ExitUsage {
			network, place := Endpoint(address)
			got = fmt.Sprint(address.User, " ", network, " ", place)
			if config, _, _ := TLS(command.Access{}, address); config != nil && !config.InsecureSkipVerify {
				got += " verifies"
			}
		}
		if log.Len() > 0 {
			got += " warns"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", tail, got, want)
		}
	}
}
