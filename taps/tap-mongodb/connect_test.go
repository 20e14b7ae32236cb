package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/crypto/ssh"

	"segue/taps/internal/capture"
	"segue/tests/replica"
	"segue/tests/servers"
	"segue/tests/servers/stores"
)

func TestAddresses(t *testing.T) {
	for settings, want := range map[string]string{
		`{"url": "mongodb://u:p%40@a:1,b,[::1]:3/d?replicaSet=r"}`:                             "mongodb://u:p%40@a:1,b,[::1]:3/d?replicaSet=r",
		`{"url": "mongodb://a,b:2?tls=true", "user": "u", "password": "p,/", "database": "d"}`: "mongodb://u:p,%2F@a,b:2/d?tls=true",
		`{"host": "a, b:2", "port": 1, "database": "d", "auth_database": "admin"}`:             "mongodb://a:1,b:2/d?authSource=admin",
		`{"host": "a.example", "port": 1, "srv": true, "read_preference": "nearest"}`:          "mongodb+srv://a.example/?readPreference=nearest",
		`{"url": "mongodb://a/d?tls=true;replicaSet=r"}`:                                       "mongodb://a/d?replicaSet=r&tls=true",
		`{"url": "mongodb://a,b/d", "host": "c"}`:                                              "mongodb://c/d",
	} {
		given := capture.Options{Raw: []byte(settings)}
		noError(t, json.Unmarshal(given.Raw, &given))
		address, err := resolveAddress(given)
		noError(t, err)
		same(t, settings, address.String(), want)
	}
}

func TestTLSThatTheDriverWouldPassOverIsApplied(t *testing.T) {
	for query, want := range map[string]string{
		"": "clear", "tls=false&tlsInsecure=true": "clear", "tls=true&tlsInsecure=true": "unverified", "tlsAllowInvalidCertificates=true": "unverified",
		"useSSL=true": "unverified", "tls=true": "verified", "tls=true&useSSL=true": "verified", "ssl-mode=VERIFY_IDENTITY": "verified",
	} {
		client, err := clientOptions(capture.Options{}, &url.URL{Scheme: "mongodb", Host: "localhost", Path: "/", RawQuery: query})
		noError(t, err)
		got := "clear"
		if client.TLSConfig != nil {
			got = map[bool]string{true: "unverified", false: "verified"}[client.TLSConfig.InsecureSkipVerify]
		}
		same(t, query, got, want)
	}
}

func TestSecuredServer(t *testing.T) {
	t.Parallel()
	const password = "s3cret+/@#%$ :word"
	c := servers.NewCertificates(t)
	certificate, err1 := os.ReadFile(c.Server)
	key, err2 := os.ReadFile(c.ServerKey)
	pair, keyFile := filepath.Join(filepath.Dir(c.Server), "pair.pem"), filepath.Join(filepath.Dir(c.Server), "members.key")
	noError(t, err1, err2, os.WriteFile(pair, append(certificate, key...), 0o644), os.WriteFile(keyFile, []byte("sharedbymembers"), 0o600))
	noError(t, ownLike(keyFile, c.ServerKey))
	server := stores.NewMongoDB(t, 1, "--keyFile="+keyFile, "--tlsMode=allowTLS", "--tlsCertificateKeyFile="+pair,
		"--tlsCAFile="+c.Authority, "--tlsAllowConnectionsWithoutCertificates")
	createUser := func(client *mongo.Client, name string, roles ...any) {
		noError(t, client.Database("admin").RunCommand(t.Context(),
			bson.D{{Key: "createUser", Value: name}, {Key: "pwd", Value: password}, {Key: "roles", Value: append(bson.A{}, roles...)}}).Err())
	}
	createUser(server.Client, "root", "root")
	admin, err := mongo.Connect(options.Client().ApplyURI(server.URL("")).SetAuth(options.Credential{Username: "root", Password: password}))
	noError(t, err)
	defer func() { noError(t, admin.Disconnect(t.Context())) }()

	// The pipeline starts on another deployment, whose set and database have the same names.
	r := newRig(t, stores.MongoDB(t))
	r.do(t, insertIDs("t", []string{"1"}))
	r.sync(t)
	r.do(t, insertIDs("t", []string{"2"}))
	r.replay(t)
	createUser(admin, "reader", bson.M{"role": "read", "db": r.db.Name})
	createUser(admin, "nobody")
	_, err = admin.Database(r.db.Name).Collection("t").InsertOne(t.Context(), bson.M{"_id": "here"})
	noError(t, err)

	port := server.Members[0].Port
	bastion := servers.NewSSH(t, fmt.Sprint("localhost:", port))
	tunnel := func(hostKey string) replica.Settings {
		return replica.Settings{"host": "127.0.0.1", "port": bastion.Port, "username": bastion.User, "private_key": bastion.PrivateKey, "host_key": hostKey}
	}
	inURL := func(password string) string {
		return fmt.Sprintf("mongodb://reader:%s@localhost:%d/?directConnection=true", password, port)
	}
	with := func(changes ...any) replica.Settings {
		all := replica.Settings{
			"url": fmt.Sprintf("mongodb://localhost:%d/?directConnection=true&serverSelectionTimeoutMS=1500", port), "database": r.db.Name,
			"user": "reader", "password": password, "auth_database": "admin", "replication_method": "LOG_BASED",
		}
		for i := 0; i < len(changes); i += 2 {
			all[changes[i].(string)] = changes[i+1]
		}
		return all
	}
	for _, c := range []struct {
		name     string
		settings replica.Settings
		code     int
		says     string
	}{
		{"TLS through SSH", with("ssl_ca", c.Authority, "ssh_tunnel", tunnel(ssh.FingerprintSHA256(bastion.HostKeys[0]))), 0, `"RECORD"`},
		{"PipelineWise's names", with("ssl", "true", "verify_mode", "false", "srv", "false", "await_time_ms", 5, "update_buffer_size", 1), 0, `"RECORD"`},
		{"a password pasted in the URL", with("password", "", "url", inURL(password)), 0, `"RECORD"`},
		{"a password encoded in the URL", with("password", "", "url", inURL(url.PathEscape(password))), 0, `"RECORD"`},
		{"an unknown authority", with("ssl", true), 2, "ssl_certificate_authority"},
		{"another driver's flag", with("url", inURL("x")+"&serverSelectionTimeoutMS=500&sslValidate=true"), 2, "ssl_certificate_authority"},
		{"a misspelt option", with("url", inURL("x")+"&tlsCAFil=ca.pem"), 2, `did you mean "tlsCAFile"`},
		{"another host key", with("ssh_tunnel", tunnel("SHA256:"+strings.Repeat("A", 43))), 2, "has changed"},
		{"a wrong password", with("password", password+"x"), 2, "auth_database"},
		{"no privilege", with("user", "nobody"), 2, "role read on"},
		{"a bad option", with("url", "mongodb://localhost/?maxPoolSize=many"), 2, "OPTION=VALUE"},
	} {
		r.Tap = c.settings
		result := replica.Start(t, r.TapCommand(t)).Wait(t)
		if all := result.Stdout + result.Log; result.Code != c.code || !strings.Contains(all, c.says) || strings.Contains(all, "s3cret") {
			t.Errorf("%s: exit code %d, want %d and %q\n%s", c.name, result.Code, c.code, c.says, all)
		}
	}
	r.Tap = with()
	checked := replica.Start(t, r.TapCommand(t, "check")).Wait(t).MustExit(t, 0).Stdout
	if !strings.Contains(checked, "read on local") || strings.Contains(checked, `"blocks":true`) {
		t.Errorf("check printed %s", checked)
	}
	r.Start(t).Wait(t).MustExit(t, 5, "another database")
	same(t, "keys", r.column(t, "t", "_id"), "1 2")
	r.Tap = with("on_source_changed", "recopy")
	r.Run(t)
	same(t, "keys", r.column(t, "t", "_id"), "here")
	state, err := os.ReadFile(r.StatePath)
	noError(t, err)
	same(t, "a user with only read sees the replica set's id", regexp.MustCompile(`"server":"[^"]*@[0-9a-f]{24}"`).Match(state), true)
}

// ownLike gives a file the owner of another, since a server may run under its own account.
func ownLike(path, model string) error {
	info, err := os.Stat(model)
	if err != nil {
		return err
	}
	owner := info.Sys().(*syscall.Stat_t)
	return os.Chown(path, int(owner.Uid), int(owner.Gid))
}
