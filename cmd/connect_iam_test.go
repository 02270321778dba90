package cmd

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// TestIAMScripts gives each script in testdata/iam a mock of MSK, with the topic
// one. It admits logins that the key GOOD signed for its own host.
func TestIAMScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/iam",
		Setup: func(env *testscript.Env) error {
			cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "one"))
			if err != nil {
				return err
			}
			env.Defer(cluster.Close)
			cluster.ControlKey(kmsg.SASLHandshake.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				return req.ResponseKind(), nil, true
			})
			cluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				return judgeIAM(req.(*kmsg.SASLAuthenticateRequest)), nil, true
			})
			env.Setenv("KSTEADY_BROKERS", cluster.ListenAddrs()[0])
			env.Setenv("XDG_STATE_HOME", env.WorkDir+"/state")
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"discreet": scriptDiscreet},
	})
}

func judgeIAM(req *kmsg.SASLAuthenticateRequest) kmsg.Response {
	resp := req.ResponseKind().(*kmsg.SASLAuthenticateResponse)
	var login map[string]string
	if json.Unmarshal(req.SASLAuthBytes, &login) != nil || login["host"] != "127.0.0.1" || !strings.HasPrefix(login["x-amz-credential"], "GOOD/") {
		resp.ErrorCode = kerr.SaslAuthenticationFailed.Code
	}
	resp.SASLAuthBytes = []byte(`{"version":"2020_10_22"}`)
	return resp
}
