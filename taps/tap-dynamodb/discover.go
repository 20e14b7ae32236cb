package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"golang.org/x/sync/errgroup"

	"segue/schemas"
	"segue/taps/internal/capture"
)

const (
	schemaName      = "dynamodb"
	describesAtOnce = 8
)

// description is a table as DescribeTable gave it.
type description struct {
	*capture.Table
	// streamARN is empty while the table's stream is off.
	streamARN string
	view      types.StreamViewType
	// provisioned is the table's read capacity, or 0 if it is on demand.
	provisioned int64
}

// stamp is what a saved description needs beyond its columns.
type stamp struct {
	// Key names the key's attributes, which its columns cannot always do.
	Key []string `json:"key"`
}

// Tables describes only the selected tables, so that a policy need not allow the others.
func (s *source) Tables(ctx context.Context) ([]*capture.Table, error) {
	names, err := s.listTables(ctx)
	if err != nil {
		return nil, err
	}
	found := make([]*description, len(names))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(describesAtOnce)
	for i, name := range names {
		if s.options.Selects(schemaName, name) {
			group.Go(func() (err error) {
				found[i], err = s.describe(ctx, name)
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	var tables []*capture.Table
	described := map[string]*description{}
	for _, d := range found {
		if d != nil {
			tables, described[d.Name] = append(tables, d.Table), d
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.described = described
	return tables, nil
}

func (s *source) catalog() map[string]*description {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.described
}

func (s *source) listTables(ctx context.Context) (names []string, err error) {
	in := &dynamodb.ListTablesInput{}
	for {
		page, err := request(ctx, s.db.ListTables, in)
		if err != nil {
			return nil, err
		}
		if at, ok := middleware.GetServerTime(page.ResultMetadata); ok {
			s.mu.Lock()
			s.skew = time.Until(at)
			s.mu.Unlock()
		}
		names = append(names, page.TableNames...)
		if in.ExclusiveStartTableName = page.LastEvaluatedTableName; aws.ToString(in.ExclusiveStartTableName) == "" {
			return names, nil
		}
	}
}

// describe returns nil for a table that is gone, going, or not yet readable.
func (s *source) describe(ctx context.Context, name string) (*description, error) {
	out, err := request(ctx, s.db.DescribeTable, &dynamodb.DescribeTableInput{TableName: &name})
	if errorCode(err) == codeNotFound {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("describing %s: %w", name, err)
	}
	t := out.Table
	if parsed, err := arn.Parse(aws.ToString(t.TableArn)); err == nil {
		s.mu.Lock()
		s.account = parsed.AccountID
		s.mu.Unlock()
	}
	if t.TableStatus == types.TableStatusCreating || t.TableStatus == types.TableStatusDeleting {
		return nil, nil
	}
	id := cmp.Or(aws.ToString(t.TableId), fmt.Sprintf("%s@%d", name, aws.ToTime(t.CreationDateTime).UnixMilli()))
	attributes, columns := describeKey(t)
	d := &description{Table: capture.DocumentTable(id, schemaName, name, columns...)}
	d.Rows = aws.ToInt64(t.ItemCount)
	if t.ProvisionedThroughput != nil {
		d.provisioned = aws.ToInt64(t.ProvisionedThroughput.ReadCapacityUnits)
	}
	if stream := t.StreamSpecification; stream != nil && aws.ToBool(stream.StreamEnabled) {
		d.streamARN, d.view = aws.ToString(t.LatestStreamArn), stream.StreamViewType
	}
	if d.streamARN == "" {
		d.LogObstacle = "it has no stream; switch one on with: aws dynamodb update-table --region " + s.db.Options().Region +
			" --table-name=" + name + " --stream-specification StreamEnabled=true,StreamViewType=NEW_IMAGE"
	}
	d.Stamp, err = json.Marshal(stamp{Key: attributes})
	return d, err
}

var keyKinds = map[types.ScalarAttributeType]schemas.Kind{
	types.ScalarAttributeTypeS: schemas.Text, types.ScalarAttributeTypeN: schemas.Decimal, types.ScalarAttributeTypeB: schemas.Bytes,
}

// describeKey puts the partition key before the sort key.
func describeKey(t *types.TableDescription) (attributes []string, columns []schemas.Column) {
	for _, role := range []types.KeyType{types.KeyTypeHash, types.KeyTypeRange} {
		for _, element := range t.KeySchema {
			if element.KeyType == role {
				attributes = append(attributes, aws.ToString(element.AttributeName))
			}
		}
	}
	for _, attribute := range attributes {
		name := attribute
		for name == capture.DocumentColumn || name != attribute && slices.Contains(attributes, name) {
			name += "_key"
		}
		column := schemas.Column{ID: name, Name: name}
		for _, definition := range t.AttributeDefinitions {
			if aws.ToString(definition.AttributeName) == attribute {
				column.Type.Kind = keyKinds[definition.AttributeType]
			}
		}
		columns = append(columns, column)
	}
	return attributes, columns
}

// Rewritten finds nothing: a table's key never changes, and every write goes through its stream.
func (s *source) Rewritten(_, _ *capture.Table) string { return "" }
