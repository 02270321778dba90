package client

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"ksteady/internal/hint"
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
	code := refusalFor[a.on]
	if !errors.Is(err, code) {
		return explain(err)
	}
	d := &diagnosis{text: "missing the " + string(a.op) + " ACL on " + string(a.on) + " " + a.name + " (" + code.Message + ")", cause: err}
	grant := "kafka-acls --add --allow-principal User:NAME --operation " + string(a.op) + " --" + string(a.on) + " " + a.name
	if a.op == opDescribe && a.on == onTopic {
		return hint.With(d, "WRITE (to produce) and READ (to consume) each include it; grant it alone with '%s'", grant)
	}
	return hint.With(d, "grant it with '%s'", grant)
}
