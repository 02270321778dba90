package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"ksteady/internal/hint"
)

// maxSilence is how long a request may move no byte before its answer counts as lost.
const maxSilence = 30 * time.Second

// bucket is a Store below a prefix on S3.
type bucket struct {
	client       *s3.Client
	name, prefix string
	retry        Retry
}

func (b *bucket) connect(ctx context.Context, retry Retry) error {
	b.retry = retry
	silence := max(min(maxSilence, cmp.Or(retry.Timeout/2, maxSilence)), time.Second)
	cfg, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithDefaultRegion("us-east-1"), awsconfig.WithLogger(logging.Nop{}))
	if err != nil {
		return hint.With(fmt.Errorf("the AWS configuration cannot be loaded: %w", err), credentialsFix)
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil { // its text can quote a credential process
		return cmp.Or(context.Cause(ctx), hint.With(errors.New("there are no AWS credentials for "+b.String()), credentialsFix))
	}
	b.client = s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.Retryer, o.UsePathStyle = aws.NopRetryer{}, o.BaseEndpoint != nil
		if sdk, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = sdk.WithTransportOptions(func(t *http.Transport) { watchSilence(t, silence) })
		}
	})
	return nil
}

func watchSilence(t *http.Transport, silence time.Duration) {
	dialer := net.Dialer{Timeout: silence}
	t.MaxIdleConnsPerHost, t.IdleConnTimeout = t.MaxIdleConns, silence/2
	t.DialContext = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, silence}, nil
	}
}

// watchedConn fails once nothing has moved for a time, however long a transfer takes.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // the call itself tells of a closed connection
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

func (b *bucket) String() string { return "s3://" + path.Join(b.name, b.prefix) }

func (b *bucket) do(ctx context.Context, verb, name string, try func(ctx context.Context, key *string) error) error {
	if !fs.ValidPath(name) {
		return fmt.Errorf("the name %q leads outside %s", name, b)
	}
	key := path.Join(b.prefix, name)
	return b.retry.Do(ctx, verb+" s3://"+path.Join(b.name, key), retriable, func(ctx context.Context) error { return explain(try(ctx, &key)) })
}

func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	tries := 0
	err := b.do(ctx, "write", name, func(ctx context.Context, key *string) error {
		tries++
		_, err := b.client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: key, Body: bytes.NewReader(data), IfNoneMatch: new("*")})
		return err
	})
	if !errors.Is(err, fs.ErrExist) || tries == 1 {
		return err
	}
	// The file may be that of a try whose answer was lost.
	there, getErr := b.Get(ctx, name)
	if errors.Is(getErr, fs.ErrNotExist) || getErr == nil && !bytes.Equal(there, data) {
		return err
	}
	return getErr
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, error) {
	const trusted = 64 << 20
	var data bytes.Buffer
	err := b.do(ctx, "read", name, func(ctx context.Context, key *string) error {
		answer, err := b.client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: key})
		if err != nil {
			return err
		}
		defer answer.Body.Close()
		data.Reset()
		data.Grow(int(min(max(aws.ToInt64(answer.ContentLength), 0), trusted)) + bytes.MinRead)
		_, err = data.ReadFrom(answer.Body)
		return err
	})
	return data.Bytes(), err
}

func (b *bucket) List(ctx context.Context, folder string, visit func(string) error) error {
	var page *s3.ListObjectsV2Output
	for next := (*string)(nil); page == nil || aws.ToBool(page.IsTruncated); next = page.NextContinuationToken {
		if page != nil && next == nil {
			return fmt.Errorf("cannot list %s: the server does not say where the next page starts", b)
		}
		err := b.do(ctx, "list", folder, func(ctx context.Context, key *string) (err error) {
			page, err = b.client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(strings.TrimPrefix(*key+"/", "./")), ContinuationToken: next})
			return err
		})
		for i := 0; err == nil && i < len(page.Contents); i++ {
			// A console shows a folder by an empty object whose name ends in a slash.
			if key := aws.ToString(page.Contents[i].Key); !strings.HasSuffix(key, "/") {
				err = visit(strings.TrimPrefix(key, b.prefix+"/"))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	err := b.do(ctx, "remove", name, func(ctx context.Context, key *string) error {
		_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: key})
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
