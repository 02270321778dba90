package client

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/sasl"

	"ksteady/internal/hint"
)

// saslRefusal explains an error code from the start of a connection.
func (cfg Config) saslRefusal(ctx context.Context, addr string, code *kerr.Error, err error) error {
	if cfg.SASL == nil {
		return explain(err)
	}
	name := cfg.SASL.Name()
	switch code {
	case kerr.SaslAuthenticationFailed:
		return misconfigured(err, "the broker refuses "+credentialsOf(name), credentialsHint(name))
	case kerr.UnsupportedSaslMechanism:
		text := "the listener does not offer SASL " + name
		if offered := examine(ctx, addr, cfg.TLS).mechanisms; len(offered) > 0 {
			text += ", only " + strings.Join(offered, ", ")
		}
		return misconfigured(err, text, faults[code].hint)
	case kerr.IllegalSaslState:
		return cmp.Or(examine(ctx, addr, cfg.TLS).notBroker(), misconfigured(err, faults[code].text, faults[code].hint))
	}
	return explain(err)
}

func (cfg Config) saslProtocol() string {
	if cfg.TLS != nil {
		return "SASL_SSL"
	}
	return "SASL_PLAINTEXT"
}

// login is how the credentials of a mechanism are named and set.
type login struct{ credentials, hint string }

var (
	passwordLogin = login{"the user name or password", "check --user and --password-file or KSTEADY_PASSWORD (sasl.jaas.config, or sasl.username and sasl.password)"}
	otherLogins   = map[string]login{
		"OAUTHBEARER": {"the token", "check its issuer, audience, scope and expiry against the broker's (sasl.oauthbearer.token.endpoint.url, sasl.oauthbearer.scope)"},
		"GSSAPI":      {"the Kerberos ticket", "check the principal in sasl.jaas.config, sasl.kerberos.service.name and this machine's clock"},
		"AWS_MSK_IAM": {"the AWS identity", "check the AWS profile and region, and that its policy allows kafka-cluster:Connect"},
	}
)

func credentialsOf(mechanism string) string {
	return cmp.Or(otherLogins[mechanism], passwordLogin).credentials
}

func credentialsHint(mechanism string) string {
	return cmp.Or(otherLogins[mechanism], passwordLogin).hint
}

// selfJudged is an error of a SASL mechanism that knows whether it will pass.
type selfJudged interface {
	error
	Permanent() bool
}

// mechanismError is a failure on our side of a login. It does not unwrap, so
// that a token service which refuses connections is not taken for the broker.
type mechanismError struct {
	mechanism string
	err       error
}

func (e *mechanismError) Error() string {
	return "cannot log in with " + e.mechanism + ": " + discreetly(e.err.Error())
}

func (e *mechanismError) Permanent() bool {
	judged, ok := errors.AsType[selfJudged](e.err)
	return ok && judged.Permanent()
}

// Temporary makes kgo retry, where it would otherwise fail records.
func (e *mechanismError) Temporary() bool { return !e.Permanent() }

func (e *mechanismError) diagnosis() error {
	d := &diagnosis{text: e.Error(), permanent: e.Permanent(), cause: e}
	return hint.With(d, "%s", cmp.Or(hint.Of(e.err), credentialsHint(e.mechanism)))
}

// attributed returns a mechanism whose own errors are mechanismErrors.
func attributed(m sasl.Mechanism) sasl.Mechanism {
	if m == nil {
		return nil
	}
	return attributedMechanism{m}
}

type attributedMechanism struct{ sasl.Mechanism }

func (m attributedMechanism) Authenticate(ctx context.Context, host string) (sasl.Session, []byte, error) {
	session, first, err := m.Mechanism.Authenticate(ctx, host)
	if err != nil {
		return nil, nil, &mechanismError{m.Name(), err}
	}
	return attributedSession{session, m.Name()}, first, nil
}

type attributedSession struct {
	sasl.Session
	mechanism string
}

func (s attributedSession) Challenge(challenge []byte) (bool, []byte, error) {
	done, reply, err := s.Session.Challenge(challenge)
	if err != nil {
		return false, nil, &mechanismError{s.mechanism, err}
	}
	return done, reply, nil
}
