package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"ksteady/internal/hint"
)

const (
	brokersKey  = "bootstrap.servers"
	readOnlyKey = "ksteady.read.only"
)

// Beneath returns the environment as it applies under a file that was typed: it fills in
// what the file and the command line leave open. Where it is meant for another cluster than
// the file's it fills in nothing, so that no login, route or registry of that cluster is used,
// and the warning names what is left out. otherFile is a variable that names another file, or "".
func Beneath(file, commandLine, env []Property, otherFile string) (applying []Property, warning error) {
	typed, telltale := slices.Concat(file, commandLine), ""
	if sets(file, brokersKey) {
		telltale = cmp.Or(otherFile, disagreement(typed, env))
	}
	var unused []string
	for _, p := range env {
		switch {
		case p.Layer != EnvLayer:
			applying = append(applying, p)
		case telltale == "" || sets(typed, p.Key) || p.Key == readOnlyKey:
			p.Layer = FallbackLayer
			applying = append(applying, p)
		default:
			unused = append(unused, p.Place)
		}
	}
	if len(unused) == 0 {
		return applying, nil
	}
	return applying, hint.With(fmt.Errorf("%s does not agree with the file that was named, so this run leaves out %s", telltale, strings.Join(unused, ", ")),
		"to use a variable with that file, write KEY=${env:NAME} there or after {property}")
}

// disagreement returns a variable that shows env to be for another cluster than typed, or "".
func disagreement(typed, env []Property) string {
	if theirs, other := otherBrokers(typed, env); other {
		return theirs.Place
	}
	asksLogin := sets(typed, "security.protocol") || sets(typed, "sasl.mechanism")
	for _, key := range []string{"security.protocol", "sasl.mechanism", "sasl.username", "ksteady.cluster.id", registryPrefix + "url"} {
		ours, stated := last(typed, key)
		switch theirs, set := last(env, key); {
		case !set:
		case stated && !strings.EqualFold(written(typed, ours), written(env, theirs)), !asksLogin && guardsSecurity(key):
			return theirs.Place
		}
	}
	return ""
}

// CheckVariables refuses brokers in the environment that are not those of the file which
// the variable chooser names. Neither was typed, so either may be left over.
func CheckVariables(file, env []Property, chooser string) error {
	if theirs, other := otherBrokers(file, env); other {
		return hint.With(errors.New(theirs.Place+" and "+chooser+" name different brokers"), "unset one, or choose with {profile}, {config} or {brokers}")
	}
	return nil
}

// otherBrokers reports whether both name brokers, and have none in common.
func otherBrokers(file, env []Property) (theirs Property, other bool) {
	ours, named := last(file, brokersKey)
	theirs, set := last(env, brokersKey)
	if !named || !set {
		return theirs, false
	}
	// A list that cannot be read has nothing in common with another.
	a, _ := ParseBrokers(written(file, ours))
	b, _ := ParseBrokers(written(env, theirs))
	return theirs, !slices.ContainsFunc(a.Addrs, func(addr string) bool { return slices.Contains(b.Addrs, addr) })
}

func clustersOf(props []Property) map[Layer][]string {
	clusters := make(map[Layer][]string)
	for _, p := range props {
		if lookup(p.Key) == lookup(brokersKey) {
			brokers, _ := ParseBrokers(written(props, p)) // one that cannot be read has nothing in common with another
			clusters[p.Layer] = brokers.Addrs
		}
	}
	return clusters
}

// checkLoginStaysHome refuses a user or a secret from a source that was not typed, and
// whose own brokers have no address in common with those in effect.
func (s *Settings) checkLoginStaysHome(inheritedFile bool) error {
	inEffect := func(addr string) bool { return slices.Contains(s.Brokers.Addrs, addr) }
	for _, key := range slices.Sorted(maps.Keys(s.winners)) {
		p := s.winners[key]
		home, named := s.clusters[p.Layer]
		// What a JAAS entry holds is among the winners by its own keys.
		login := key == "sasl.username" || key != jaasKey && strings.HasPrefix(key, "sasl.") && lookup(key).traits&hidden != 0
		if !login || !named || slices.ContainsFunc(home, inEffect) {
			continue
		}
		err := p.blame(fmt.Errorf("this login is for other brokers than those of %s", s.Source(brokersKey)))
		if p.isVariable() {
			return hint.With(err, "to use it there, unset the variable that names its brokers; otherwise unset the login's variables")
		} else if p.Layer == FileLayer && inheritedFile {
			return hint.With(err, "to use it there, name its file with {profile} or {config}, and the brokers with {brokers}; {config} %s reads no file", os.DevNull)
		}
	}
	return nil
}

// last returns the last of props that sets a known key, in any spelling.
func last(props []Property, key string) (Property, bool) {
	for _, p := range slices.Backward(props) {
		if r := lookup(p.Key); r != nil && r == lookup(key) {
			return p, true
		}
	}
	return Property{}, false
}

func sets(props []Property, key string) bool {
	_, ok := last(props, key)
	return ok
}

// written returns the value of p, which is one of props. Resolve reports its faults.
func written(props []Property, p Property) string {
	text, _ := providersOf(props).expand(p.Value.Reveal())
	return unquoted(strings.TrimSpace(text))
}

// ReadOnlyVariables returns those of env that hold for every cluster of a run.
func ReadOnlyVariables(env []Property) []Property {
	return slices.DeleteFunc(env, func(p Property) bool { return p.Key != readOnlyKey })
}

// setReadOnly lets only the command line lift it, so that neither a file nor a variable
// undoes the other's.
func (s *Settings) setReadOnly(v value) error {
	on, err := asBool(v)
	s.ReadOnly = on || s.ReadOnly && v.from.Layer < ArgLayer
	return err
}
