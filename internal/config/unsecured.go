package config

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// unsecuredOption takes an option of Java's login module, and reports whether
// it was one for the unsigned tokens of development clusters.
func (s *Settings) unsecuredOption(name, text string) bool {
	switch kind, claim, _ := strings.Cut(name, "_"); kind {
	case "unsecuredLoginStringClaim":
		s.claim(claim, encode(text))
	case "unsecuredLoginNumberClaim":
		s.claim(claim, json.RawMessage(text))
	case "unsecuredLoginListClaim": // its first character is its separator
		separator := text[:min(len(text), 1)]
		s.claim(claim, encode(strings.Split(text[len(separator):], separator)))
	case "unsecuredLoginLifetimeSeconds":
		return s.setLife(text)
	case "unsecuredLoginPrincipalClaimName", "unsecuredLoginScopeClaimName":
	default:
		return false
	}
	return true
}

// setUnsecured reads librdkafka's sasl.oauthbearer.config.
func (s *Settings) setUnsecured(v value) error {
	options := make(map[string]string)
	var extensions []string
	for pair := range strings.FieldsSeq(v.text) {
		if extension, ok := strings.CutPrefix(pair, "extension_"); ok {
			extensions = append(extensions, extension)
		}
		name, text, _ := strings.Cut(pair, "=")
		options[name] = text
	}
	if options["principal"] == "" || !s.setLife(cmp.Or(options["lifeSeconds"], "3600")) {
		return badValue("write principal=NAME, and perhaps scope=A,B lifeSeconds=N extension_NAME=VALUE")
	}
	s.claim(cmp.Or(options["principalClaimName"], "sub"), encode(options["principal"]))
	if scope := options["scope"]; scope != "" {
		s.claim(cmp.Or(options["scopeClaimName"], "scope"), encode(strings.Split(scope, ",")))
	}
	var err error
	if len(extensions) > 0 {
		s.SASL.Extensions, err = asExtensions(value{text: strings.Join(extensions, ",")})
	}
	return err
}

func (s *Settings) setLife(text string) bool {
	seconds, err := strconv.ParseUint(text, 10, 31)
	s.SASL.OAuth.Unsecured.Life = time.Duration(seconds) * time.Second
	return err == nil
}

func (s *Settings) claim(name string, encoded json.RawMessage) {
	u := &s.SASL.OAuth.Unsecured
	if u.Claims == nil {
		u.Claims = make(map[string]json.RawMessage)
	}
	u.Claims[name] = encoded
}

func encode[T string | []string](v T) json.RawMessage {
	encoded, _ := json.Marshal(v) // strings always can be
	return encoded
}
