//go:build kafka

package s3

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"ksteady/test/proc"
)

func TestBackUpReadAndRestore(t *testing.T) {
	r := newRig(t, 3)
	for range 2 {
		r.produce(1000)
		r.run(0, "backup", r.archive)
	}
	r.run(0, "backup", r.archive, "--verify")
	r.expectAll("consume", "orders", "--archive", r.archive+"/")
	r.run(0, "restore", r.archive, "orders", "--as", "restored")
	r.expectAll("consume", "restored", "-e")

	keys := r.keys()
	segment := keys[slices.IndexFunc(keys, func(key string) bool { return strings.HasSuffix(key, ".log.zst") })]
	_, err := client.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: new(bucket), Key: &segment})
	must(t, err)
	says(t, r.run(3, "backup", r.archive, "--verify"), strings.TrimPrefix(segment, r.prefix+"/")+" is missing")
}

// Each request is throttled once, and then carried out with an answer that is lost or cut short.
func TestThrottlingAndLostAnswers(t *testing.T) {
	r := newRig(t, 2)
	var mu sync.Mutex
	tries := make(map[string]int)
	var silent atomic.Bool
	r.inflict(func(w http.ResponseWriter, req *http.Request, pass http.Handler) {
		mu.Lock()
		tries[req.Method+req.RequestURI]++
		try := tries[req.Method+req.RequestURI] % 3
		mu.Unlock()
		switch try {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
			io.WriteString(w, "<Error><Code>SlowDown</Code><Message>Please reduce your request rate.</Message></Error>")
		case 2:
			answer := httptest.NewRecorder()
			if pass.ServeHTTP(answer, req); req.Method == http.MethodGet && answer.Code == http.StatusOK {
				_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
				w.(http.Flusher).Flush()
			} else if strings.Contains(req.URL.Path, "/manifests/0") && !silent.Swap(true) {
				<-req.Context().Done()
			}
			panic(http.ErrAbortHandler)
		default:
			pass.ServeHTTP(w, req)
		}
	})
	for range 2 {
		r.produce(100)
		r.run(0, "backup", r.archive, "--retry-timeout", "8s")
	}
	r.run(0, "backup", r.archive, "--verify")
	r.expectAll("consume", "orders", "--archive", r.archive)
	if !silent.Load() {
		t.Error("no answer was held back")
	}
}

// A run was killed with more files than a page of a listing has.
func TestRubbishIsClearedPageByPage(t *testing.T) {
	r := newRig(t, 1)
	r.produce(10)
	r.run(0, "backup", r.archive)
	kept, rubbish := len(r.keys()), []string{"manifests/writing.3-aaaaaaaa.txt"}
	for offset := range 1001 {
		rubbish = append(rubbish, fmt.Sprintf("topics/orders@1/0/%020d.3-aaaaaaaa.log", offset))
	}
	var leaving errgroup.Group
	leaving.SetLimit(16)
	for _, name := range rubbish {
		leaving.Go(func() error {
			_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: new(bucket), Key: new(r.prefix + "/shard-0/" + name)})
			return err
		})
	}
	must(t, leaving.Wait())
	var pages atomic.Int32
	r.inflict(func(w http.ResponseWriter, req *http.Request, pass http.Handler) {
		if req.URL.Query().Has("continuation-token") {
			pages.Add(1)
		}
		pass.ServeHTTP(w, req)
	})
	r.run(0, "backup", r.archive)
	if left := len(r.keys()); left != kept || pages.Load() == 0 {
		t.Errorf("%d files are left of which %d are needed, after %d further pages", left, kept, pages.Load())
	}
	r.expectAll("consume", "orders", "--archive", r.archive)
}

func TestTheServerLetsOneOfTwoWritersWin(t *testing.T) {
	r := newRig(t, 2)
	r.run(0, "backup", r.archive)
	r.produce(100)
	var held atomic.Bool
	release := make(chan struct{})
	r.inflict(func(w http.ResponseWriter, req *http.Request, pass http.Handler) {
		if req.Method == http.MethodPut && strings.Contains(req.URL.Path, "/manifests/0") && !held.Swap(true) {
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		pass.ServeHTTP(w, req)
	})
	slow := proc.Start(t, r.command("backup", r.archive))
	proc.Until(t, "the first writer is at its manifest", held.Load)
	r.produce(100)
	r.run(0, "backup", r.archive)
	close(release)
	says(t, slow.Expect(1), "another backup is writing")
	r.run(0, "backup", r.archive, "--verify")
	r.expectAll("consume", "orders", "--archive", r.archive)
}

func TestMistakesAreNamedAtOnce(t *testing.T) {
	r := newRig(t, 1)
	says(t, r.run(1, "backup", "s3://elsewhere/prod"), "there is no such bucket")
	says(t, r.run(1, "topics", "--archive", r.archive), "there is no archive at "+r.archive)
	cmd := r.command("backup", r.archive)
	cmd.Env = append(cmd.Env, "AWS_SECRET_ACCESS_KEY=mistaken")
	says(t, proc.Start(t, cmd).Expect(1), "SignatureDoesNotMatch")
}
