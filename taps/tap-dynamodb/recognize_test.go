package main

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"segue/tests/replica"
	"segue/tests/servers"
	"segue/tests/servers/stores"
)

func TestAnotherAccountIsRefusedAndAnotherAddressIsNot(t *testing.T) {
	t.Parallel()
	succeed := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	own := stores.DynamoDB(t)
	succeed(own.Create("t"))
	succeed(own.Put("t", `{"id": 1, "a": "one"}`))
	p := replica.New(t, own.Database, servers.SQLite(t))
	p.Run(t)

	// moto takes the account from a header, which this proxy adds.
	emulator, err := url.Parse(own.Endpoint)
	succeed(err)
	var inOtherAccount atomic.Bool
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(emulator); inOtherAccount.Load() {
			r.Out.Header.Set("X-Moto-Account-Id", "222222222222")
		}
	}})
	defer proxy.Close()
	p.Tap["endpoint_url"] = proxy.URL
	if log := p.Run(t).Log; strings.Contains(log, "copying the tables again") {
		t.Errorf("another address of the same tables started a new epoch:\n%s", log)
	}

	inOtherAccount.Store(true)
	other := *own
	other.Client = dynamodb.NewFromConfig(own.Config, func(o *dynamodb.Options) { o.BaseEndpoint = &proxy.URL })
	succeed(other.Create("t"))
	succeed(other.Put("t", `{"id": 2, "a": "staged"}`))
	p.Start(t).Wait(t).MustExit(t, 5, "another database", "222222222222")
	p.Equal(t)
}
