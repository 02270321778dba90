//go:build kafka

package security

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"ksteady/test/proc"
)

// expectWarnings checks how many warnings a run gave.
func expectWarnings(t *testing.T, p *proc.Process, want int) {
	t.Helper()
	if got := strings.Count(p.Err.String(), "warning"); got != want {
		t.Errorf("%d warnings, want %d, in:\n%s", got, want, &p.Err)
	}
}

// newGroupBehind returns a group that has read one of the three records of a new topic.
func newGroupBehind(t *testing.T) (group, topic string) {
	t.Helper()
	group, topic, superuser := newName("group"), newTopic(t), newUser(t, open, "")
	superuser.run(0, "a\nb\nc\n", "produce", topic)
	superuser.run(0, "", "consume", topic, "-g", group, "-n", "1")
	return group, topic
}

func TestACLsToListTopics(t *testing.T) {
	t.Parallel()
	a, topic, id := newAccount(t), newTopic(t), newName("transaction")
	newTopic(t) // which is hidden
	newUser(t, open, "").start("produce", topic, "--transaction", "-X", "transactional.id="+id).Send("x\n")
	eventually(t, "the transaction is open", func() bool {
		ends, err := admin.ListEndOffsets(t.Context(), topic)
		return err == nil && ends[topic][0].Offset == 1
	})

	a.grant(kadm.OpDescribe, literal().Topics(topic))
	p := a.run(0, "", "topics", "-J")
	if len(p.Out.Lines()) != 1 {
		t.Errorf("want only %s in:\n%s", topic, &p.Out)
	}
	expectSaid(t, &p.Out, `"offsets":1,"bytes":null`, `"cleanup_policy":null,"retention_ms":null`, `"open_transactions":1`)
	expectSaid(t, &p.Err, "DESCRIBE ACL on the cluster", "DESCRIBE_CONFIGS ACL", "READ ACL")
	expectWarnings(t, p, 1)
	expectFailure(t, a.run(1, "", "topics", "--by-broker"), "does not describe its disks", "DESCRIBE ACL on the cluster")

	a.grant(kadm.OpDescribe, literal().Clusters())
	a.grant(kadm.OpDescribeConfigs, literal().Topics(topic))
	a.grant(kadm.OpRead, literal().Topics(topic))
	a.grant(kadm.OpDescribe, literal().TransactionalIDs(id))
	if p = a.run(0, "", "topics", "-J"); strings.Contains(p.Out.String(), "null") {
		t.Errorf("a blank is left in:\n%s", &p.Out)
	}
	expectWarnings(t, p, 0)
	expectSaid(t, &a.run(0, "", "topics", topic, "-J").Out, `"transactional_id":"`+id+`"`)
}

func TestACLsToReadLag(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	group, topic := newGroupBehind(t)
	a.grant(kadm.OpDescribe, literal().Topics(topic))
	expectFailure(t, a.run(1, "", "lag", group), "on group "+group, "DESCRIBE")

	a.grant(kadm.OpDescribe, literal().Groups(group))
	for _, args := range [][]string{{"lag", "-J"}, {"lag", "-J", group}} {
		p := a.run(0, "", args...)
		expectSaid(t, &p.Out, `"group":"`+group+`"`, `"lag":2,"age_ms":null`)
		expectSaid(t, &p.Err, "READ ACL on topic "+topic)
		expectWarnings(t, p, 1)
	}
	a.run(0, "", "lag", group, "--max", "2")
	a.run(4, "", "lag", group, "--max", "1h")

	a.grant(kadm.OpRead, literal().Topics(topic))
	expectWarnings(t, a.run(0, "", "lag", group, "--max", "1h"), 0)
	expectSaid(t, &a.run(4, "", "lag", group, "--min-headroom", "1h").Err, "DESCRIBE_CONFIGS ACL", "it is not known when retention")

	a.grant(kadm.OpDescribeConfigs, literal().Topics(topic))
	expectWarnings(t, a.run(0, "", "lag", group, "--min-headroom", "1h"), 0)
}

func TestACLsToSeek(t *testing.T) {
	t.Parallel()
	a := newAccount(t)
	group, topic := newGroupBehind(t)
	expectCommit := func(want int64) {
		t.Helper()
		commits, err := admin.FetchOffsets(t.Context(), group)
		check(t, err)
		if got := commits[topic][0].At; got != want {
			t.Errorf("the commit is %d, want %d", got, want)
		}
	}
	a.grant(kadm.OpDescribe, literal().Topics(topic))
	a.grant(kadm.OpDescribe, literal().Groups(group))
	expectFailure(t, a.run(1, "", "seek", group, "-o", "2"), "on group "+group, "READ")
	a.grant(kadm.OpRead, literal().Groups(group))
	expectFailure(t, a.run(1, "", "seek", group, "-o", "2"), "on topic "+topic, "READ")
	expectFailure(t, a.run(1, "", "seek", group, "--by", "1"), "on topic "+topic, "READ")
	expectCommit(1)
	a.grant(kadm.OpRead, literal().Topics(topic))
	a.run(0, "", "seek", group, "--by", "1")
	expectCommit(2)
}
