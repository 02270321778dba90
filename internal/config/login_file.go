package config

import (
	"errors"
	"fmt"
	"slices"

	"ksteady/internal/config/auth"
	"ksteady/internal/config/secret"
	"ksteady/internal/config/syntax"
	"ksteady/internal/hint"

	"ksteady/internal/text"
)

// clientSection is the section of a JAAS file that Kafka's clients read.
const clientSection = "KafkaClient"

// readLoginFile completes the login from a JAAS file, unless the settings say who
// logs in. A file with nothing for us is only warned of: it may be a broker's, and
// Kerberos and IAM need none.
func (s *Settings) readLoginFile() error {
	named, ok := s.JVM[loginFileKey]
	if !ok || s.namesIdentity() {
		return nil
	}
	const fix = "name a JAAS file that holds " + clientSection + ` { MODULE required name="value"; };`
	path := localPath(named.Value.Reveal())
	data, err := secret.ReadFile(path)
	if err != nil {
		s.Warnings = append(s.Warnings, hint.With(named.blame(err), fix))
		return nil
	}
	sections, err := syntax.JAASFile(text.Of(data))
	if err != nil {
		return hint.With(named.blame(fmt.Errorf("%s: %w", path, err)), fix)
	}
	login, err := loginFor(s.mechanism(), sections[clientSection])
	if err != nil {
		s.Warnings = append(s.Warnings, hint.With(named.blame(fmt.Errorf("%s %w", path, err)), fix))
		return nil
	}
	for i, o := range login.Options {
		login.Options[i].Value = s.expandSystemProperties(o.Value)
	}
	written := Property{Layer: JVMLayer, Place: fmt.Sprintf("%s:%d", path, login.Line), via: clientSection}
	derived, err := s.loginOptions(written, login)
	if err != nil {
		return written.blame(err)
	}
	s.note(named, "gives the login")
	return s.applyUnset(derived)
}

// namesIdentity reports whether a property says who logs in. A password alone
// does not, and nor does a token endpoint, which Java takes only as a property.
func (s *Settings) namesIdentity() bool {
	oauth := s.SASL.OAuth
	return s.hasOwnToken() || oauth.Grant != auth.Grant{Type: oauth.Grant.Type} || slices.ContainsFunc([]string{
		jaasKey, "sasl.username", "sasl.oauthbearer.client.id", "sasl.oauthbearer.config",
		"sasl.kerberos.principal", "sasl.kerberos.keytab", "sasl.kerberos.ccache", "sasl.aws.profile", "sasl.aws.role.arn",
	}, func(key string) bool { return s.LayerOf(key) != 0 })
}

// loginFor picks the login of a section that suits a mechanism, or the first where none is chosen.
func loginFor(mechanism auth.Mechanism, logins []syntax.Login) (syntax.Login, error) {
	switch {
	case len(logins) == 0:
		return syntax.Login{}, errors.New("has no " + clientSection + " section")
	case mechanism == "":
		return logins[0], nil
	}
	modules := map[auth.Mechanism][]string{
		auth.Plain: {plainModule, scramModule}, auth.Scram256: {scramModule, plainModule}, auth.Scram512: {scramModule, plainModule},
		auth.OAuthBearer: {oauthModule}, auth.MSKIAM: {iamModule, oauthModule}, auth.GSSAPI: {kerberosModule},
	}
	for _, module := range modules[mechanism] {
		if i := slices.IndexFunc(logins, func(l syntax.Login) bool { return l.Module == module }); i >= 0 {
			return logins[i], nil
		}
	}
	return syntax.Login{}, fmt.Errorf("has no %s in its %s section", modules[mechanism][0], clientSection)
}
