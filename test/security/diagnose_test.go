//go:build kafka

package security

import (
	"regexp"
	"testing"

	"ksteady/test/kafka"
	"ksteady/test/proc"
)

// expectFailure checks that p ended with a line that holds the cause, and a
// hint that holds the fix.
func expectFailure(t *testing.T, p *proc.Process, cause, fix string) {
	t.Helper()
	pattern := `(?m)^ksteady: .*` + regexp.QuoteMeta(cause) + `.*\nhint: .*` + regexp.QuoteMeta(fix)
	if !regexp.MustCompile(pattern).MatchString(p.Err.String()) {
		t.Errorf("no %q with the hint %q in:\n%s", cause, fix, &p.Err)
	}
}

func TestDiagnosis(t *testing.T) {
	t.Parallel()
	ssl, saslSSL, saslPlain := over(kafka.SSL), over(kafka.SASLSSL), over(kafka.SASLPlaintext)
	plain := passwordLogin("PLAIN", "ada", secret)
	const wrong = secret + "-not"
	for name, c := range map[string]struct {
		at                     listener
		properties, cause, fix string
	}{
		"controller":           {controller, "", "it is a KRaft controller's", "bootstrap.servers"},
		"controller with SASL": {controller, saslPlain + plain, "it is a KRaft controller's", "bootstrap.servers"},
		"TLS needed":           {serverTLS, "", "the listener needs TLS", "--tls"},
		"TLS needed with SASL": {saslTLS, saslPlain + plain, "the listener needs TLS", "SASL_SSL"},
		"TLS not spoken":       {open, ssl, "does not speak TLS", "security.protocol"},
		"SASL without TLS":     {brief, saslSSL + plain, "does not speak TLS", "SASL_PLAINTEXT"},
		"unknown authority":    {serverTLS, "security.protocol=SSL\n" + store("truststore", "PEM", "stranger.crt"), `unknown authority, "CN=ours"`, "--tls-ca"},
		"wrong name":           {serverTLS, ssl + "ssl.server.name=kafka.invalid", `not "kafka.invalid"`, "--tls-server-name"},
		"certificate needed":   {mutualTLS, ssl, "needs a client certificate", "--tls-cert"},
		"needed with TLS 1.2":  {mutualTLS, ssl + "ssl.enabled.protocols=TLSv1.2", "needs a client certificate", "--tls-cert"},
		"certificate refused":  {mutualTLS, ssl + store("keystore", "PEM", "stranger.pem"), "refuses the client certificate", "--tls-cert"},
		"SASL needed":          {brief, "", "needs SASL, and offers OAUTHBEARER, SCRAM-SHA-256, SCRAM-SHA-512", "SASL_PLAINTEXT"},
		"SASL needed over TLS": {saslTLS, ssl, "needs SASL, and offers OAUTHBEARER, PLAIN", "SASL_SSL"},
		"Kerberos needed":      {kerberos, "", "needs SASL, and offers GSSAPI", "--sasl"},
		"SASL not expected":    {serverTLS, saslSSL + plain, "does not expect SASL", "--sasl"},
		"wrong mechanism":      {brief, saslPlain + plain, "does not offer SASL PLAIN, only OAUTHBEARER, SCRAM-SHA-256, SCRAM-SHA-512", "sasl.mechanism"},
		"wrong PLAIN password": {saslTLS, saslSSL + passwordLogin("PLAIN", "ada", wrong), "refuses the user name or password", "--password-file"},
		"wrong SCRAM password": {saslTLS, saslSSL + passwordLogin("SCRAM-SHA-512", "ada", wrong), "refuses the user name or password", "--password-file"},
		"unknown SCRAM user":   {saslTLS, saslSSL + passwordLogin("SCRAM-SHA-256", "nobody", secret), "refuses the user name or password", "--user"},
		"OAUTHBEARER audience": {saslTLS, saslSSL + oauthLogin(strayClient, secret), "refuses the token", "audience"},
		"OAUTHBEARER secret":   {saslTLS, saslSSL + oauthLogin("app", wrong), "invalid_client", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expectFailure(t, newUser(t, c.at, c.properties).run(1, "", "consume", "any"), c.cause, c.fix)
		})
	}
}
