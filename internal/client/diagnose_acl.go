package client

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
)

// operation is what an ACL allows, as kafka-acls spells it.
type operation string

const (
	opDescribe operation = "DESCRIBE"
	opRead     operation = "READ"
	opWrite    operation = "WRITE"
	opCreate   operation = "CREATE"
)

// resource is a kind of thing that ACLs protect, as kafka-acls spells its flag.
type resource string

const (
	onTopic resource = "topic"
	onGroup resource = "group"
)

var refusalFor = map[resource]*kerr.Error{onTopic: kerr.TopicAuthorizationFailed, onGroup: kerr.GroupAuthorizationFailed}

// acl is the permission that a request needs. A broker's refusal names only the
// kind of resource, so the rest is for the caller to say.
type acl struct {
	op   operation
	on   resource
	name string
}

// explain is the package's explain, but names a where it is what was missing.
func (a acl) explain(err error) error {
	fix := fmt.Sprintf("grant it with 'kafka-acls --add --allow-principal User:NAME --operation %s --%s %s'", a.op, a.on, a.name)
	code := refusalFor[a.on]
	switch {
	case a.op == opWrite && errors.Is(err, kerr.ClusterAuthorizationFailed):
		// A user who may write to no topic is refused a producer ID with this code.
		code, fix = kerr.ClusterAuthorizationFailed, fix+"; before Kafka 2.8, also IDEMPOTENT_WRITE on the cluster"
	case !errors.Is(err, code):
		return explain(err)
	case a.op == opDescribe && a.on == onTopic:
		fix += ", or grant WRITE to produce or READ to consume, which include it"
	}
	return misconfigured(err, fmt.Sprintf("missing the %s ACL on %s %s (%s)", a.op, a.on, a.name, code.Message), fix)
}
