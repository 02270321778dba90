package cmd

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/render"
)

func TestDecodingIsSuggestedOnce(t *testing.T) {
	var shown strings.Builder
	console := render.NewConsole(t.Context(), &shown, new(event.Stream), render.ConsoleOptions{Verbose: true})
	step := suggestDecoding(console, false)
	bigEndianKey := []byte{0, 0, 0, 0, 0, 0, 0, 9}
	for _, value := range []string{"plain", "\x00\x00\x00\x00\x07a", "\x00\x00\x00\x00\x07b"} {
		if err := step(t.Context(), &record.Batch{Entries: []record.Entry{{Record: record.Record{Key: bigEndianKey, Value: []byte(value)}}}}); err != nil {
			t.Fatal(err)
		}
	}
	if err := console.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	if got := shown.String(); strings.Count(got, "\n") != 1 || !strings.Contains(got, "--decode value") {
		t.Errorf("got %q", got)
	}
}

// fakeRegistry is a script's Schema Registry.
type fakeRegistry struct {
	*srfake.Registry
	// outage, unless 0, is the status of every answer.
	outage atomic.Int32
	// writable allows requests other than GET, and frozen makes any new schema incompatible.
	writable, frozen atomic.Bool
}

var registries sync.Map // by script

func (f *fakeRegistry) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch status := f.outage.Load(); {
	case status != 0:
		w.WriteHeader(int(status))
	case r.URL.Path == "/token":
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"access_token":"issued","token_type":"bearer","expires_in":3600}`))
	case r.Method != http.MethodGet && !f.writable.Load():
		panic("a write to the registry: " + r.URL.Path)
	case f.frozen.Load() && strings.HasPrefix(r.URL.Path, "/compatibility/"):
		_, _ = w.Write([]byte(`{"is_compatible":false}`))
	case f.frozen.Load() && r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/versions"):
		w.WriteHeader(http.StatusConflict)
	default:
		f.Handler().ServeHTTP(w, r)
	}
}

// registry start|start-tls [AUTHORIZATION] starts one at $REGISTRY, whose host
// and port are $REGISTRY_HOST and whose certificate is registry.pem.
// registry add SUBJECT VERSION ID FILE gives it a schema, registry writable|frozen lets
// a run try to register schemas, registry subjects prints those that it has, and
// registry answer STATUS makes it fail, until the status is 0.
func scriptRegistry(ts *testscript.TestScript, _ bool, args []string) {
	if strings.HasPrefix(args[0], "start") {
		startRegistry(ts, args[0] == "start-tls", strings.Join(args[1:], " "))
		return
	}
	started, _ := registries.Load(ts)
	fake := started.(*fakeRegistry)
	switch args[0] {
	case "answer":
		fake.outage.Store(atoi(ts, args[1]))
	case "writable", "frozen":
		fake.writable.Store(true)
		fake.frozen.Store(args[0] == "frozen")
	case "subjects":
		answer := httptest.NewRecorder()
		fake.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/subjects", nil))
		_, err := answer.Body.WriteTo(ts.Stdout())
		ts.Check(err)
	default:
		kind := map[string]sr.SchemaType{".proto": sr.TypeProtobuf, ".json": sr.TypeJSON}[filepath.Ext(args[4])]
		fake.SeedSchema(args[1], int(atoi(ts, args[2])), int(atoi(ts, args[3])), sr.Schema{Type: kind, Schema: ts.ReadFile(args[4])})
	}
}

func startRegistry(ts *testscript.TestScript, secure bool, authorization string) {
	fake := &fakeRegistry{Registry: srfake.NewRegistry(srfake.WithAuth(authorization))}
	server := httptest.NewUnstartedServer(fake)
	if secure {
		server.StartTLS()
		ts.Check(os.WriteFile(ts.MkAbs("registry.pem"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	} else {
		server.Start()
	}
	registries.Store(ts, fake)
	ts.Defer(server.Close)
	ts.Setenv("REGISTRY", server.URL)
	ts.Setenv("REGISTRY_HOST", server.Listener.Addr().String())
}

// resend saves the command that the last run advised as the script resend.sh.
func scriptResend(ts *testscript.TestScript, _ bool, _ []string) {
	advice := regexp.MustCompile(`send them again with: (.*)`).FindStringSubmatch(ts.ReadFile("stderr"))
	if advice == nil {
		ts.Fatalf("no command was advised")
	}
	ts.Check(os.WriteFile(ts.MkAbs("resend.sh"), []byte(advice[1]+` "$@"`), 0o600))
}
