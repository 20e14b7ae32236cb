package main

import (
	"cmp"
	"encoding/json"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"segue/protocol"
	"segue/protocol/mongourl"
	"segue/protocol/transport"
	"segue/taps/internal/capture"
)

// selectionTimeout outlasts an election under the default settings.
const selectionTimeout = 20 * time.Second

// settings are those that only this tap has.
type settings struct {
	AuthDatabase   string `json:"auth_database"`
	ReplicaSet     string `json:"replica_set"`
	ReadPreference string `json:"read_preference"`
	SRV            bool   `json:"srv"`
}

// resolveAddress makes one URL of all the settings that say where the deployment is.
func resolveAddress(given capture.Options) (*url.URL, error) {
	var own settings
	if err := json.Unmarshal(given.Raw, &own); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "settings: %w", err)
	}
	endpoint := given.Endpoint
	var hosts string
	endpoint.URL, hosts = mongourl.CutHosts(strings.TrimSpace(endpoint.URL))
	if strings.Contains(endpoint.Host, ",") || strings.Count(endpoint.Host, ":") == 1 {
		hosts, endpoint.Host = endpoint.Host, "localhost"
	} else if endpoint.Host != "" {
		hosts = ""
	}
	address, err := endpoint.Resolve("mongodb", "mongodb+srv")
	if err != nil {
		return nil, err
	}
	if hosts != "" {
		address.Host = withPorts(hosts, endpoint.Port)
	}
	if address.Hostname() == "" {
		return nil, protocol.Errorf(protocol.ExitUsage, "the settings name no host").WithRemedy("Set url, or host to a name or an address.")
	}
	if own.SRV {
		address.Scheme, address.Host = "mongodb+srv", address.Hostname()
	}
	// MongoDB's URLs may have ; between parameters.
	query, err := transport.Parameters(&url.URL{RawQuery: strings.ReplaceAll(address.RawQuery, ";", "&")})
	if err != nil {
		return nil, err
	}
	for name, value := range map[string]string{"authSource": own.AuthDatabase, "replicaSet": own.ReplicaSet, "readPreference": own.ReadPreference} {
		if value != "" {
			query.Set(name, value)
		}
	}
	address.Path, address.RawQuery = cmp.Or(address.Path, "/"), query.Encode()
	return address, nil
}

// withPorts gives the port, unless it is 0, to the hosts of a list that have none.
func withPorts(hosts string, port int) string {
	list := strings.Split(strings.ReplaceAll(hosts, " ", ""), ",")
	for i, host := range list {
		if _, _, err := net.SplitHostPort(host); err != nil && port != 0 {
			list[i] += ":" + strconv.Itoa(port)
		}
	}
	return strings.Join(list, ",")
}

func clientOptions(given capture.Options, address *url.URL) (*options.ClientOptions, error) {
	// The driver reads a + as itself.
	uri := *address
	uri.RawQuery = strings.ReplaceAll(uri.RawQuery, "+", "%20")
	if user := address.User; user != nil {
		password, has := user.Password()
		if uri.User = nil; has {
			password = ":" + escape(password)
		}
		uri = url.URL{Scheme: uri.Scheme, Opaque: "//" + escape(user.Username()) + password + "@" + uri.Host + uri.EscapedPath(), RawQuery: uri.RawQuery}
	}
	client := options.Client().SetAppName("segue").SetServerSelectionTimeout(selectionTimeout).ApplyURI(uri.String())
	if err := client.Validate(); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "url: %w", err).WithRemedy("Write it as mongodb://USER@HOST:PORT,HOST:PORT/DATABASE?OPTION=VALUE.")
	}
	return client, applyTLS(client, given.Access, address)
}

func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
