//go:build kafka

package security

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

// flow is a producer, and a consumer in a group, on one topic.
type flow struct {
	t                  *testing.T
	producer, consumer *proc.Process
	sent               int
}

func newFlow(u user, topic, group string) *flow {
	return &flow{t: u.t, producer: u.start("produce", topic), consumer: u.start("consume", topic, "-g", group)}
}

// pass sends a record, and waits for it to be read.
func (f *flow) pass() {
	f.t.Helper()
	f.sent++
	f.producer.Send("record\n")
	proc.Until(f.t, "the record is read", func() bool {
		select {
		case <-f.consumer.Done():
			f.t.Fatal("the consumer has ended")
		default:
		}
		return len(f.consumer.Out.Lines()) >= f.sent
	})
}

func TestReauthentication(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		login  string
		tokens int64
	}{
		"SCRAM":       {passwordLogin("SCRAM-SHA-512", "ada", secret), 0},
		"OAUTHBEARER": {oauthLogin(briefClient, secret), 6},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFlow(newUser(t, brief, over(kafka.SASLPlaintext)+c.login), newTopic(t), newName("group"))
			f.pass()
			end := time.Now().Add(4 * sessionMillis * time.Millisecond)
			eventually(t, "four sessions have passed", func() bool {
				f.pass()
				return time.Now().After(end) && issuer.briefTokens.Load() >= c.tokens
			})
			f.producer.In.Close()
			f.producer.Expect(0)
			f.consumer.Signal(os.Interrupt).Wait()
			if read := len(f.consumer.Out.Lines()); read != f.sent {
				t.Errorf("read %d of %d", read, f.sent)
			}
			if said := f.producer.Err.String() + f.consumer.Err.String(); strings.Contains(said, "SASL_AUTHENTICATION_FAILED") {
				t.Errorf("a login failed:\n%s", said)
			}
		})
	}
}

func TestRevokedPassword(t *testing.T) {
	t.Parallel()
	a, topic, group := newAccount(t), newTopic(t), newName("group")
	a.grant(kadm.OpAll, literal().Topics(topic))
	a.grant(kadm.OpRead, literal().Groups(group))
	f := newFlow(a.user, topic, group)
	f.pass()

	_, err := admin.AlterUserSCRAMs(t.Context(), []kadm.DeleteSCRAM{{User: a.name, Mechanism: kadm.ScramSha256}}, nil)
	check(t, err)
	revoked := time.Now()
	expectFailure(t, f.consumer.Expect(1), "the broker refuses the", "--password-file")
	proc.Until(t, "the producer's session has ended", func() bool { return time.Since(revoked) > sessionMillis*time.Millisecond })
	expectFailure(t, f.producer.Send("late\n").Expect(3), "the broker refuses the", "--password-file")
}
