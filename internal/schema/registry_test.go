package schema

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"ksteady/internal/hint"
)

// thrice is a Retry that tries three times, and does not wait.
func thrice(ctx context.Context, _ string, retriable func(error) bool, try func(context.Context) error) (err error) {
	for range 3 {
		if err = try(ctx); err == nil || !retriable(err) {
			break
		}
	}
	return err
}

// serve returns the address of handler, and counts its requests.
func serve(t *testing.T, handler http.Handler) (string, *atomic.Int64) {
	requests := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.Method != http.MethodGet {
			t.Errorf("%s %s", r.Method, r.URL)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

func registryAt(addresses ...string) *Registry {
	var cfg Config
	for _, address := range addresses {
		cfg.URLs = append(cfg.URLs, must(url.Parse(address)))
	}
	return must(NewRegistry(cfg, thrice))
}

func numbered(n int32) scopedID { return scopedID{schemaID: schemaID{number: n}} }

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		io.WriteString(w, body)
	}
}

func TestReferences(t *testing.T) {
	fake := srfake.NewRegistry()
	id := 0
	add := func(subject string, kind sr.SchemaType, text string, refs ...string) {
		s := sr.Schema{Type: kind, Schema: text}
		for _, ref := range refs {
			s.References = append(s.References, sr.SchemaReference{Name: ref, Subject: ref, Version: 1})
		}
		id++
		fake.SeedSchema(subject, 1, id, s)
	}
	add("x.K", sr.TypeAvro, `{"type":"enum","name":"K","namespace":"x","symbols":["A","B"]}`)
	add("x.In", sr.TypeAvro, `{"type":"record","name":"x.In","fields":[{"name":"k","type":"K"}]}`, "x.K")
	add("avro", sr.TypeAvro, `{"type":"record","name":"y.Out","fields":[{"name":"in","type":"x.In"},{"name":"k","type":"x.K","default":"B"}]}`, "x.In", "x.K")
	add("dir/in.proto", sr.TypeProtobuf, `syntax="proto3"; message In { int32 n = 1; }`)
	add("proto", sr.TypeProtobuf, `syntax="proto3"; import "dir/in.proto"; message Out { In in = 1; }`, "dir/in.proto")
	add(addressSource.name, sr.TypeJSON, addressSource.text)
	add("json", sr.TypeJSON, personSchema, addressSource.name)
	address, _ := serve(t, fake.Handler())
	for _, c := range [][3]string{{"avro", `{"in":{"k":"A"}}`, "\x00\x02"}, {"proto", `{"in":{"n":1}}`, "\x0a\x02\x08\x01"}, {"json", `{"id":1}`, `{"id":1}`}} {
		s := must(registryAt(address).Lookup(t.Context(), Ref{Subject: c[0], Version: Latest}, "", ""))
		if data, err := s.encode(nil, []byte(c[1])); err != nil || string(data) != c[2] {
			t.Errorf("%s: got %q, %v", c[0], data, err)
		}
	}
}

func TestCacheIsBounded(t *testing.T) {
	fake := srfake.NewRegistry()
	fake.SeedSchema("a", 1, 1, sr.Schema{Schema: `"int"`})
	address, requests := serve(t, fake.Handler())
	const size = 100
	r := registryAt(address)
	r.cache.Resize(size)
	for id := range int32(size + 50) {
		must(r.byID(t.Context(), numbered(1)))
		for range 2 {
			if _, err := r.byID(t.Context(), numbered(id+2)); err == nil || unavailable(err) {
				t.Fatal(err)
			}
		}
	}
	if requests.Load() != size+51 || r.cache.Len() != size {
		t.Errorf("%d requests, %d cached", requests.Load(), r.cache.Len())
	}
}

func TestUnknownIDIsAskedForAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := 0
		r := must(NewRegistry(Config{}, func(context.Context, string, func(error) bool, func(context.Context) error) error {
			asked++
			return errNotFound
		}))
		for range 3 {
			_, _ = r.byID(t.Context(), numbered(1))
			time.Sleep(unknownFor * 2 / 3)
		}
		if asked != 2 {
			t.Errorf("asked %d times", asked)
		}
	})
}

func TestFaultsAreNeverTheRecords(t *testing.T) {
	elsewhere, followed := serve(t, answering(http.StatusOK, `{"schema":"\"int\""}`))
	for _, c := range []struct {
		handler  http.Handler
		requests int64
		want     string
	}{
		{answering(503, "hunter2"), 3, "503 service unavailable"},
		{http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}), 1, "429 too many requests"},
		{answering(401, "hunter2"), 1, "check the credentials in the URL"},
		{answering(403, `{"message":"hunter2"}`), 1, "need permission"},
		{answering(404, `{"error_code":404}`), 1, "check the scheme, port and path"},
		{answering(200, "<html>"), 1, "not a schema"},
		{answering(200, "{}"), 1, "holds no schema"},
		{http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect), 1, "it redirects to " + elsewhere},
	} {
		address, requests := serve(t, c.handler)
		r := registryAt(strings.Replace(address, "//", "//ann:hunter2@", 1))
		_, err := r.byID(t.Context(), numbered(1))
		shown := fmt.Sprint(err, hint.Of(err))
		if !unavailable(err) || !strings.Contains(shown, c.want) || strings.Contains(shown, "hunter2") || requests.Load() != c.requests || r.cache.Len() > 0 {
			t.Errorf("want %q, got %q after %d requests", c.want, shown, requests.Load())
		}
	}
	if followed.Load() > 0 {
		t.Error("the redirect was followed")
	}
}

func TestAnotherServerStandsIn(t *testing.T) {
	down, asked := serve(t, answering(http.StatusBadGateway, ""))
	up, _ := serve(t, answering(http.StatusOK, `{"schema":"\"int\""}`))
	r := registryAt(down, up)
	must(r.byID(t.Context(), numbered(1)))
	must(r.byID(t.Context(), numbered(2)))
	if asked.Load() != 1 {
		t.Errorf("the server that is down was asked %d times", asked.Load())
	}
}

func TestSubjectWithoutIDOrSchemaIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		`{"schemaType":"JSON","schema":"{}"}`:                 "holds no schema ID",
		`{"id":4294967296,"schemaType":"JSON","schema":"{}"}`: "holds no schema ID",
		`{"id":1,"schemaType":"JSON"}`:                        "holds no schema",
	} {
		address, _ := serve(t, answering(http.StatusOK, body))
		_, err := registryAt(address).Lookup(t.Context(), Ref{Subject: "a", Version: Latest}, "", "")
		wantError(t, err, want)
	}
}
