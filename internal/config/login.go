package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ksteady/internal/config/auth"
	"ksteady/internal/config/secret"
	"ksteady/internal/config/syntax"
	"ksteady/internal/hint"
)

const jaasKey = "sasl.jaas.config"

// loginModule says what a JAAS module's options stand for.
type loginModule struct {
	// mechanism is empty where the module serves more than one.
	mechanism auth.Mechanism
	// options maps each to a property, or to "" where it is harmless to skip.
	options map[string]string
}

var loginModules = map[string]loginModule{
	"PlainLoginModule": {auth.Plain, map[string]string{"username": "sasl.username", "password": "sasl.password", "serviceName": ""}},
	"ScramLoginModule": {"", map[string]string{"username": "sasl.username", "password": "sasl.password", "tokenauth": "sasl.scram.tokenauth", "serviceName": ""}},
}

// expandLogin replaces the sasl.jaas.config in effect with the properties that
// it stands for, so that each can be overridden by itself.
func (s *Settings) expandLogin(props []Property, refs providers) ([]Property, error) {
	for i, p := range slices.Backward(props) {
		if p.Key != jaasKey {
			continue
		}
		derived, err := s.login(p, refs)
		if err != nil {
			return nil, p.blame(err)
		}
		earlier := slices.DeleteFunc(slices.Clone(props[:i]), func(p Property) bool { return p.Key == jaasKey })
		return slices.Concat(earlier, derived, props[i+1:]), nil
	}
	return props, nil
}

func (s *Settings) login(p Property, refs providers) (derived []Property, err error) {
	text := strings.TrimSpace(p.Value.Reveal())
	if text == "" {
		return nil, nil
	}
	// References within options are left until after parsing, so that a quote
	// in a password breaks nothing.
	if strings.HasPrefix(text, "${") {
		if text, err = refs.expand(text); err != nil {
			return nil, err
		}
	}
	login, err := syntax.JAAS(unquoted(text))
	if err != nil {
		return nil, hint.With(err, `write MODULE required username="NAME" password="SECRET"; with a \ at the end of each line but the last`)
	}
	module, ok := loginModules[login.Module]
	if !ok {
		return nil, hint.With(errors.New("its login module is not one that ksteady has"), "use Kafka's Plain, Scram or OAuthBearer module, Krb5LoginModule or IAMLoginModule")
	}
	s.module = module.mechanism
	for i, option := range login.Options {
		key, ok := module.options[option.Name]
		switch {
		case strings.HasPrefix(option.Name, "user_"): // a broker's list of accounts
		case !ok:
			return nil, hint.With(fmt.Errorf("option %d of %s cannot be honoured", i+1, login.Module), "remove it; docs/properties.md lists the options")
		case key != "":
			derived = append(derived, Property{Key: key, Value: secret.Text(option.Value), Layer: p.Layer, Place: p.Place, via: jaasKey + " " + option.Name})
		}
	}
	return derived, nil
}

// mechanism returns the one that was chosen, or else the one that is implied.
func (s *Settings) mechanism() auth.Mechanism { return cmp.Or(s.SASL.Mechanism, s.module) }
