//go:build kafka

package s3

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	_ "ksteady/cmd" // so that a change to the binary is not met with a cached result
	"ksteady/internal/sandbox"
	"ksteady/test/proc"
)

const user, password, bucket = "dummy-user", "dummy-password", "vault"

var (
	server *url.URL
	// client reaches the server without the code under test.
	client *s3.Client
)

func TestMain(m *testing.M) {
	proc.Overlap()
	defer proc.Build()()
	stop, err := startServer()
	if err != nil {
		log.Panic(err)
	}
	defer stop()
	m.Run()
}

func startServer() (stop func(), err error) {
	home, _ := os.UserHomeDir() // without one there is no program either
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	server = &url.URL{Scheme: "http", Host: free.Addr().String()}
	free.Close()
	dir, err := os.MkdirTemp("", "ksteady-s3-*")
	if err != nil {
		return nil, err
	}
	minio := exec.Command(filepath.Join(home, ".cache", "ksteady", "minio", "bin", "minio"), "server", "--quiet", "--address", server.Host, filepath.Join(dir, "data"))
	minio.Env = []string{"HOME=" + dir, "MINIO_ROOT_USER=" + user, "MINIO_ROOT_PASSWORD=" + password, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
	if err := minio.Start(); err != nil {
		return nil, fmt.Errorf(".ci/run installs MinIO: %w", err)
	}
	stop = func() {
		_ = minio.Process.Kill() // Wait only reaps it
		_ = minio.Wait()
		os.RemoveAll(dir)
	}
	client = s3.New(s3.Options{BaseEndpoint: new(server.String()), Region: "us-east-1", UsePathStyle: true, RetryMaxAttempts: 1, Credentials: credentials.NewStaticCredentialsProvider(user, password, "")})
	for deadline := time.Now().Add(proc.Patience); ; time.Sleep(50 * time.Millisecond) {
		if _, err = client.CreateBucket(context.Background(), &s3.CreateBucketInput{Bucket: new(bucket)}); err == nil {
			return stop, nil
		} else if time.Now().After(deadline) {
			stop()
			return nil, err
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fault stands between ksteady and the server, to which pass sends a request on.
type fault func(w http.ResponseWriter, r *http.Request, pass http.Handler)

// rig is a cluster with the topic orders, and a prefix of the bucket.
type rig struct {
	*sandbox.Cluster
	t                         *testing.T
	prefix, archive, endpoint string
	fault                     atomic.Pointer[fault]
	written                   []string
}

func newRig(t *testing.T, partitions int32) *rig {
	t.Parallel()
	cluster, err := sandbox.Start(sandbox.Options{})
	must(t, err)
	t.Cleanup(cluster.Close)
	must(t, cluster.CreateTopic("orders", partitions, nil))
	r := &rig{Cluster: cluster, t: t, prefix: "in a folder/" + t.Name()}
	r.inflict(func(w http.ResponseWriter, req *http.Request, pass http.Handler) { pass.ServeHTTP(w, req) })
	pass := httputil.NewSingleHostReverseProxy(server)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { (*r.fault.Load())(w, req, pass) }))
	t.Cleanup(front.Close)
	r.archive, r.endpoint = "s3://"+bucket+"/"+r.prefix, front.URL
	return r
}

func (r *rig) inflict(f fault) { r.fault.Store(&f) }

// command leaves the SDK no other address to ask than the server's.
func (r *rig) command(args ...string) *exec.Cmd {
	cmd := proc.Ksteady(r.t, r.Addrs(), args...)
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, "AWS_") }),
		"AWS_ENDPOINT_URL="+r.endpoint, "AWS_ACCESS_KEY_ID="+user, "AWS_SECRET_ACCESS_KEY="+password, "AWS_EC2_METADATA_DISABLED=true")
	return cmd
}

func (r *rig) run(code int, args ...string) *proc.Process {
	r.t.Helper()
	return proc.Start(r.t, r.command(args...)).Expect(code)
}

func (r *rig) produce(n int) {
	r.t.Helper()
	var lines []string
	for i := range n {
		lines = append(lines, fmt.Sprint("record ", len(r.written)+i))
	}
	proc.Run(r.t, r.command("produce", "orders", "--partitioner", "round-robin"), strings.Join(lines, "\n"))
	r.written = append(r.written, lines...)
}

func (r *rig) expectAll(args ...string) {
	r.t.Helper()
	if got := r.run(0, args...).Out.Lines(); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(r.written))) {
		r.t.Errorf("%s printed %d records, which are not the %d that were written", args, len(got), len(r.written))
	}
}

func (r *rig) keys() (keys []string) {
	for pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: new(bucket), Prefix: new(r.prefix + "/")}); pages.HasMorePages(); {
		page, err := pages.NextPage(r.t.Context())
		must(r.t, err)
		for _, object := range page.Contents {
			keys = append(keys, *object.Key)
		}
	}
	return keys
}

func says(t *testing.T, p *proc.Process, want string) {
	t.Helper()
	if !strings.Contains(p.Err.String(), want) {
		t.Errorf("stderr lacks %q", want)
	}
}
