//go:build kafka

package security

import (
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
)

// Each test grants, one at a time, the ACLs that docs/diagnosis.md lists.

func TestACLsToProduce(t *testing.T) {
	t.Parallel()
	a, topic := newAccount(t), newTopic(t)
	expectFailure(t, a.run(1, "x\n", "produce", topic), "missing the DESCRIBE ACL on topic "+topic, "DESCRIBE")
	a.grant(kadm.OpDescribe, literal().Topics(topic))
	expectFailure(t, a.run(3, "x\n", "produce", topic), "missing the WRITE ACL on topic "+topic, "WRITE")
	a.grant(kadm.OpWrite, literal().Topics(topic))
	a.run(0, "x\n", "produce", topic)

	expectFailure(t, a.run(1, "x\n", "produce", topic, "--transaction"), "TRANSACTIONAL_ID_AUTHORIZATION_FAILED", "WRITE")
	a.grant(kadm.OpWrite, prefixed().TransactionalIDs("ksteady-"))
	a.run(0, "x\n", "produce", topic, "--transaction")
}

func TestACLsToCreate(t *testing.T) {
	t.Parallel()
	a, topic := newAccount(t), newName("topic")
	a.grant(kadm.OpWrite, literal().Topics(topic))
	expectFailure(t, a.run(1, "x\n", "produce", topic, "--create"), "missing the CREATE ACL on topic "+topic, "CREATE")
	a.grant(kadm.OpCreate, literal().Topics(topic))
	a.run(0, "x\n", "produce", topic, "--create")
}

func TestACLsToConsume(t *testing.T) {
	t.Parallel()
	a, topic, group := newAccount(t), newTopic(t), newName("group")
	newUser(t, open, "").run(0, "x\n", "produce", topic)
	a.grant(kadm.OpDescribe, literal().Topics(topic))
	expectFailure(t, a.run(1, "", "consume", topic, "-e"), "missing the READ ACL on topic "+topic, "READ")
	a.grant(kadm.OpRead, literal().Topics(topic))
	expectSaid(t, &a.run(0, "", "consume", topic, "-e").Out, "x\n")

	expectFailure(t, a.run(1, "", "consume", topic, "-e", "-g", group), "missing the READ ACL on group "+group, "READ")
	a.grant(kadm.OpRead, literal().Groups(group))
	expectSaid(t, &a.run(0, "", "consume", topic, "-e", "-g", group).Out, "x\n")
}

func TestACLsToWatch(t *testing.T) {
	t.Parallel()
	a, topic := newAccount(t), newTopic(t)
	newTopic(t) // which is hidden
	gate := func(code int, text string) {
		t.Helper()
		// The other tests' new topics can make the cluster unhealthy for a moment.
		eventually(t, "the gate says "+text, func() bool {
			p := a.start("watch-metadata", "--once", "--until", "healthy")
			exit := p.Wait()
			if exit == 0 && code != 0 {
				t.Fatalf("the gate opened:\n%s", &p.Out)
			}
			return exit == code && regexp.MustCompile(text).MatchString(p.Out.String()+p.Err.String())
		})
	}
	a.grant(kadm.OpDescribe, literal().Topics(topic))
	expectSaid(t, &a.run(0, "", "watch-metadata", "--once").Out, topic)
	gate(4, "could not check .*DESCRIBE ACL on the cluster")

	a.grant(kadm.OpDescribe, literal().Clusters())
	a.grant(kadm.OpDescribeConfigs, literal().Topics("*"))
	gate(4, "could not check for hidden topics: .*DESCRIBE ACL on all topics")

	a.grant(kadm.OpDescribe, literal().Topics("*"))
	gate(0, "healthy")
}

func TestACLsToBackUpAndRestore(t *testing.T) {
	t.Parallel()
	a, topic, restored, dir := newAccount(t), newTopic(t), newName("topic"), t.TempDir()
	owner := newUser(t, open, "")
	owner.run(0, "x\n", "produce", topic)
	owner.run(0, "", "consume", topic, "-e", "-g", newName("group"))
	a.grant(kadm.OpRead, literal().Topics(topic))
	expectFailure(t, a.run(1, "", "backup", dir, topic), "missing the DESCRIBE_CONFIGS ACL on topic "+topic, "DESCRIBE_CONFIGS")
	a.grant(kadm.OpDescribeConfigs, literal().Topics(topic))
	a.run(0, "", "backup", dir, topic)

	a.grant(kadm.OpDescribe, literal().Clusters()) // which lists every group
	expectFailure(t, a.run(1, "", "backup", dir, topic), "missing the DESCRIBE ACL on group", "--waive groups")
	a.run(0, "", "backup", dir, topic, "--waive", "groups")

	jobs := newName("jobs")
	for _, op := range []kadm.ACLOperation{kadm.OpCreate, kadm.OpWrite} {
		a.grant(op, literal().Topics(restored, jobs))
	}
	a.grant(kadm.OpRead, literal().Topics(jobs))
	a.grant(kadm.OpWrite, prefixed().TransactionalIDs("ksteady-job-restore-"))
	a.run(0, "", "restore", dir, topic, "--as", restored, "--job-topic", jobs)
	expectSaid(t, &owner.run(0, "", "consume", restored, "-e").Out, "x\n")
}
