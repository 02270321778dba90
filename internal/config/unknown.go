package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/hint"
)

var (
	dottedName     = regexp.MustCompile(`^[a-z]+(\.[a-z][a-z0-9_-]*)+$`)
	securityPrefix = regexp.MustCompile(`^(ssl|sasl|security|basic\.auth|bearer\.auth)\.`)
	readOnlyName   = regexp.MustCompile(`(?i)^(ksteady[._-])?read[._-]?only$`)
)

// guardsSecurity reports whether a key is a security setting, under any prefix.
func guardsSecurity(key string) bool {
	_, rest, dotted := strings.Cut(key, ".")
	return securityPrefix.MatchString(key) || dotted && guardsSecurity(rest)
}

// decisive are the settings that choose the cluster, the records or their fate.
var decisive = strings.Fields(`bootstrap.servers metadata.broker.list ksteady.cluster.id ksteady.connect.to ksteady.proxy
	acks request.required.acks enable.idempotence transactional.id partitioner partitioner.class partitioner.ignore.keys
	group.id enable.auto.commit auto.commit.enable auto.offset.reset isolation.level`)

// decides reports whether a key is one of the decisive, or a slip for one.
func decides(key string) bool {
	return slices.ContainsFunc(decisive, func(name string) bool { return hint.Slip(key, name) })
}

// nearest returns the key that was most likely meant, or "".
func nearest(key string) string {
	if readOnlyName.MatchString(key) {
		return readOnlyKey
	}
	if near := hint.Nearest(key, Keys()); len(near) > 0 {
		return near[0]
	}
	return ""
}

func misspelt(key string) bool {
	near := nearest(key)
	return near != "" && !strings.Contains(near, key)
}

// unknown warns of a key, or fails where going on without it could weaken security or
// change the result. What does not look like a key may be a piece of a secret, and is not shown.
func (s *Settings) unknown(p Property) error {
	if s.skipForeign(p) {
		return nil
	}
	near := nearest(p.Key)
	err := p.blame(errors.New("no such property"))
	switch {
	case p.Key == "tls":
		return hint.With(err, "write {tls}, or set security.protocol (KSTEADY_SECURITY_PROTOCOL) to SSL or SASL_SSL")
	case p.Key == "parse.key", p.Key == "print.key", p.Key == "key.separator":
		err = hint.With(err, "it belongs to Kafka's console tools; {key-delimiter} separates keys from values here")
		if p.Layer >= ArgLayer && strings.EqualFold(p.Value.Reveal(), "true") {
			return err
		}
	case p.Layer >= ArgLayer && slices.Contains(decisive, unprefixed(p.Key)):
		return hint.With(err, "did you mean %s?", unprefixed(p.Key))
	case near != "" && p.isVariable():
		err = hint.With(err, "did you mean %s?", variableOf(near))
	case misspelt(p.Key), decides(p.Key), near != "" && strings.Contains(p.Key, "."):
		err = hint.With(err, "did you mean %s?", near)
	case p.bare || !dottedName.MatchString(p.Key) || strings.Trim(p.Value.Reveal(), "=") == "":
		err = hint.With(fmt.Errorf("%s: this is not a property", p.Place), `write key=value; a value goes on to the next line only after a \ at the very end`)
	default:
		err = hint.With(err, "remove it, or see docs/properties.md")
	}
	if guardsSecurity(p.Key) || decides(p.Key) || near == "security.protocol" && misspelt(p.Key) || near == readOnlyKey {
		return err
	}
	s.Warnings = append(s.Warnings, err)
	return nil
}
