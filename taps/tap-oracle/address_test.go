package main

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/sijms/go-ora/v2/configurations"

	"segue/protocol"
	"segue/protocol/command"
)

func TestTLSIsNeverDroppedInSilence(t *testing.T) {
	for query, want := range map[string]string{
		"": "", "sslmode=require": "true", "SSL=true": "true", "SSLMODE=verify-full": "true", "sslmode=require;sid=x": "refused", "ssl_enable=true": "refused",
		"requireSSL=true": "true", "sslmode=prefer&ssl=true": "true", "sslmode=disable&ssl=true": "refused", "sslmode=": "refused",
	} {
		got := "refused"
		if target, _, err := resolveAddress(command.Endpoint{URL: "oracle://u@h/s?" + query}); protocol.CodeOf(err) != protocol.ExitUsage {
			got = target.Query().Get("SSL")
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestLOBsCanBeFetchedApart(t *testing.T) {
	target, _, err := resolveAddress(command.Endpoint{URL: "oracle://u:p@h/s?lob_fetch=stream"})
	if err != nil {
		t.Fatal(err)
	}
	if read, err := configurations.ParseConfig(target.String()); err != nil || read.Lob != configurations.STREAM {
		t.Errorf("%s reads as %+v, %v", target, read, err)
	}
}

// FuzzOracleAddress has the driver read the URL that is made for it. Nothing is dialled.
func FuzzOracleAddress(f *testing.F) {
	f.Add("p@s/s?#%+ &=;", "/service?encryption=required")
	f.Add("", ":1?sid=x&sslmode=require")
	f.Add("x", "/s?TRACE%20FILE=t")
	f.Add("x", ":1,other:2/s")
	namesFile := regexp.MustCompile(`(?i)cert|key|ca=`)
	f.Fuzz(func(t *testing.T, text, tail string) {
		if plain, err := url.QueryUnescape(tail); err != nil || namesFile.MatchString(plain) || strings.Contains(plain, "Zq7") {
			return
		}
		password := "Zq7" + text + "Zq7"
		target, _, err := resolveAddress(command.Endpoint{URL: "oracle://u@host" + tail, Password: password})
		var read *configurations.ConnectionConfig
		if err == nil {
			read, err = configurations.ParseConfig(target.String())
		}
		switch {
		case err != nil && strings.Contains(err.Error(), "Zq7"):
			t.Errorf("the password shows in %v", err)
		case err == nil && (read.Password != password || len(read.Servers) != 1 || read.TraceFilePath+read.TraceDir != "" || strings.Contains(target.Host, "Zq7")):
			t.Errorf("%s reads as %+v", target, read)
		}
	})
}
