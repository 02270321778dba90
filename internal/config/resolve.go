package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"ksteady/internal/config/auth"
	"ksteady/internal/hint"
)

// Resolve turns properties into settings. Of those that set the same thing, in
// whatever spelling, the last of the greatest layer wins, and only it is checked.
func Resolve(props []Property) (*Settings, error) {
	props = slices.Clone(props)
	slices.SortStableFunc(props, func(a, b Property) int { return cmp.Compare(a.Layer, b.Layer) })
	s := &Settings{
		Brokers: Brokers{Addrs: []string{"localhost:" + defaultPort}}, JVM: make(map[string]Property),
		winners: make(map[string]Property), faults: make(map[string]error), classes: make(map[string]string),
	}
	for ; len(props) > 0 && props[0].Layer == JVMLayer; props = props[1:] {
		s.JVM[props[0].Key] = props[0]
	}
	s.providers, s.clusters = providersOf(props), clustersOf(props)
	props, err := s.expandLogin(props)
	if err != nil {
		return nil, err
	}
	if err := s.applyAll(props); err != nil {
		return nil, err
	}
	s.settlePartitioner()
	s.trustJavasStore()
	return s, nil
}

// applyAll takes properties in rising order of precedence.
func (s *Settings) applyAll(props []Property) (err error) {
	last := make(map[*row]int)
	for i, p := range props {
		last[lookup(p.Key)] = i
	}
	for i, p := range props {
		switch r := lookup(p.Key); {
		case r == nil:
			err = s.unknown(p)
		case r.set == nil:
			s.note(p, "is skipped: it has no effect here")
		case last[r] != i && r.traits&cumulative == 0:
			s.note(p, "is overridden by "+props[last[r]].String())
		default:
			err = s.apply(r, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// applyUnset is applyAll for known properties that rank below all that are in effect.
// It takes none of a login that is meant for another token endpoint than the one in effect.
func (s *Settings) applyUnset(props []Property) error {
	if i := slices.IndexFunc(props, s.namesOtherEndpoint); i >= 0 {
		s.Warnings = append(s.Warnings, hint.With(props[i].blame(errors.New("its login is not used, since "+s.Source(tokenEndpointKey)+" names another token endpoint")),
			"give the endpoint and its credentials in one place"))
		return nil
	}
	return s.applyAll(slices.DeleteFunc(props, func(p Property) bool {
		overridden := s.LayerOf(p.Key) != 0
		if overridden {
			s.note(p, "is overridden by "+s.Source(p.Key))
		}
		return overridden
	}))
}

const tokenEndpointKey = "sasl.oauthbearer.token.endpoint.url"

func (s *Settings) namesOtherEndpoint(p Property) bool {
	source := s.SASL.OAuth.Source
	if p.Key != tokenEndpointKey || source.Kind != auth.FromEndpoint {
		return false
	}
	text, _ := s.textOf(p) // one that cannot be read is another
	return strings.TrimSpace(text) != source.Text.Reveal()
}

func (s *Settings) note(p Property, what string) { s.Notes = append(s.Notes, p.String()+" "+what) }

func (s *Settings) apply(r *row, p Property) error {
	text, err := s.textOf(p)
	if err != nil {
		return p.blame(err)
	}
	if r.traits&exact == 0 {
		text = unquoted(strings.TrimSpace(text))
	}
	switch written := p.raw.Reveal(); {
	case p.bare:
		return hint.With(p.blame(errors.New("it has no value")), "write %s=VALUE", p.Key)
	case r.traits&hidden == 0 && (strings.Contains(written, " #") || strings.Contains(written, "\t#")):
		return hint.With(p.blame(errors.New("a comment here would be part of the value")), `give the comment its own line, or write \# for a real #`)
	case r.traits&exact != 0 && unquoted(written) != written:
		s.Warnings = append(s.Warnings, hint.With(p.blame(errors.New("the quotes are part of the password")), "remove them, unless they belong to it"))
	}
	if text == "" && r.traits&emptyCounts == 0 {
		s.note(p, "is empty, so the default applies")
		return nil
	}
	if err := r.set(s, value{text, p}); err != nil {
		if r.traits&deferred == 0 {
			return p.blame(err)
		}
		s.faults[r.names[0]] = p.blame(err)
	}
	p.Value, p.raw = "", "" // fmt cannot mask what it finds in an unexported field
	s.winners[r.names[0]] = p
	s.note(p, "is set")
	return nil
}

// unquoted forgives the quotes of a shell script or an env file.
func unquoted(text string) string {
	for _, quote := range []string{`"`, `'`} {
		if strings.Count(text, quote) == 2 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) {
			return text[1 : len(text)-1]
		}
	}
	return text
}
