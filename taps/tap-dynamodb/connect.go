package main

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodbstreams"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"

	"segue/protocol"
	"segue/taps/internal/capture"
)

type settings struct {
	Region             string  `json:"region"`
	EndpointURL        string  `json:"endpoint_url"`
	StreamsEndpointURL string  `json:"streams_endpoint_url"`
	Profile            string  `json:"profile"`
	AccessKeyID        string  `json:"access_key_id"`
	SecretAccessKey    string  `json:"secret_access_key"`
	SessionToken       string  `json:"session_token"`
	RoleARN            string  `json:"role_arn"`
	ExternalID         string  `json:"external_id"`
	ReadCapacity       float64 `json:"read_capacity"`
	StreamEmptyPages   int     `json:"stream_empty_pages"`
}

// source is the tables of one account and region.
type source struct {
	options  capture.Options
	settings settings
	db       *dynamodb.Client
	streams  *dynamodbstreams.Client
	// emulated is set for a server other than AWS's. Those write their streams at once, and cannot seek by time.
	emulated bool

	// mu guards the fields below.
	mu sync.Mutex
	// described is the latest catalog, by name.
	described map[string]*description
	budgets   map[string]*budget
	// account is empty until a table has been described.
	account string
	// skew is how far the server's clock is ahead of ours, up to a second too low.
	skew time.Duration
}

func connect(ctx context.Context, options capture.Options) (capture.Source, error) {
	s := &source{options: options, budgets: map[string]*budget{}}
	if err := json.Unmarshal(options.Raw, &s.settings); err != nil {
		return nil, protocol.Errorf(protocol.ExitUsage, "settings: %w", err)
	}
	if err := cmp.Or(s.settings.validate(), refuseUnsupported(options.Settings)); err != nil {
		return nil, err
	}
	loaded, err := s.settings.load(ctx, options.StallLimit())
	if err != nil {
		return nil, err
	}
	s.db = dynamodb.NewFromConfig(loaded, func(o *dynamodb.Options) {
		if endpoint := s.settings.EndpointURL; endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	s.streams = dynamodbstreams.NewFromConfig(loaded, func(o *dynamodbstreams.Options) {
		if endpoint := cmp.Or(s.settings.StreamsEndpointURL, s.settings.EndpointURL); endpoint != "" {
			o.BaseEndpoint = &endpoint
		}
	})
	endpoint := aws.ToString(s.streams.Options().BaseEndpoint)
	s.emulated = endpoint != "" && !strings.Contains(endpoint, ".amazonaws.") && !strings.Contains(endpoint, ".api.aws")
	return s, nil
}

func (s settings) validate() error {
	for name, endpoint := range map[string]string{"endpoint_url": s.EndpointURL, "streams_endpoint_url": s.StreamsEndpointURL} {
		if u, err := url.Parse(endpoint); endpoint != "" && (err != nil || u.Host == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https") {
			return protocol.Errorf(protocol.ExitUsage, "%s is not of the form https://HOST[:PORT]", name).WithRemedy("Correct it, or remove it to reach AWS.")
		}
	}
	if (s.AccessKeyID == "") != (s.SecretAccessKey == "") || s.SessionToken != "" && s.AccessKeyID == "" {
		return protocol.Errorf(protocol.ExitUsage, "access_key_id and secret_access_key go together, and session_token needs both").
			WithRemedy("Set both, or neither to use the standard AWS credential chain.")
	}
	return nil
}

var errFilter = protocol.Errorf(protocol.ExitUsage, "DynamoDB tables cannot be read with a where, since a filtered scan reads every item all the same").
	WithRemedy("Read the whole table, and filter it with a view in the destination.")

func refuseUnsupported(s capture.Settings) error {
	incremental := s.ReplicationMethod == capture.Incremental
	for _, own := range s.Streams {
		if own.Where != "" {
			return errFilter
		}
		implied := own.ReplicationMethod == "" && own.ReplicationKey+own.CreatedKey != "" && s.ReplicationMethod != capture.LogBased
		incremental = incremental || implied || own.ReplicationMethod == capture.Incremental
	}
	if incremental {
		return protocol.Errorf(protocol.ExitUsage, "DynamoDB has no INCREMENTAL, since finding changed items costs as much as reading them all").
			WithRemedy("Use LOG_BASED or FULL_TABLE, with no replication_key.")
	}
	return nil
}

// load applies the settings over the standard chain, and proves that it yields credentials.
func (s settings) load(ctx context.Context, requestTimeout time.Duration) (aws.Config, error) {
	client := awshttp.NewBuildableClient().WithTimeout(requestTimeout).
		WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = 2 * shardsAtOnce })
	options := []func(*config.LoadOptions) error{
		config.WithRegion(s.Region), config.WithSharedConfigProfile(s.Profile),
		config.WithHTTPClient(client), config.WithRetryer(newRetryer), config.WithLogger(logging.Nop{}),
	}
	if s.AccessKeyID != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(s.AccessKeyID, s.SecretAccessKey, s.SessionToken)))
	}
	loaded, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return loaded, protocol.Errorf(protocol.ExitUsage, "cannot load the AWS configuration: %w", err).WithRemedy("Check profile, and the files in ~/.aws.")
	}
	if loaded.Region == "" {
		return loaded, protocol.Errorf(protocol.ExitUsage, "no AWS region is set").WithRemedy("Set region, or AWS_REGION.")
	}
	if s.RoleARN != "" {
		loaded.Credentials = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(loaded), s.RoleARN, func(o *stscreds.AssumeRoleOptions) {
			if o.RoleSessionName = "segue"; s.ExternalID != "" {
				o.ExternalID = &s.ExternalID
			}
		}))
	}
	if _, err := loaded.Credentials.Retrieve(ctx); err != nil {
		return loaded, protocol.Errorf(credentialsExit(err), "no AWS credentials: %w", err).
			WithRemedy("Set profile, or access_key_id and secret_access_key, or run under an IAM role. A role_arn must trust that identity.")
	}
	return loaded, nil
}

func (s *source) Close() {}

// now is the time by the server's clock, which stamps and trims the streams.
func (s *source) now() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return time.Now().Add(s.skew)
}
