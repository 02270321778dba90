//go:build kafka

package security

import (
	"os"
	"strings"
	"testing"

	"ksteady/test/kafka"
)

func inline(property, name string) string {
	return property + "=" + strings.ReplaceAll(strings.TrimSpace(string(value(os.ReadFile(file(name))))), "\n", " \\\n") + "\n"
}

// Each file is given to one of Kafka's tools, since a JVM is slow to start.
func TestOneFileServesBothClients(t *testing.T) {
	t.Parallel()
	const ssl = "security.protocol=SSL\n"
	for i, c := range []struct {
		name       string
		at         listener
		properties string
	}{
		{"TLS", serverTLS, over(kafka.SSL)},
		{"JKS", mutualTLS, ssl + store("truststore", "JKS", "trust.jks") + store("keystore", "JKS", "ada.jks") + "ssl.key.password=" + keySecret},
		{"PKCS12", mutualTLS, ssl + store("truststore", "PKCS12", "trust.p12") + store("keystore", "PKCS12", "ada.p12")},
		{"PEM", mutualTLS, over(kafka.SSL) + store("keystore", "PEM", "ada.pem")},
		{"inline PEM", mutualTLS, ssl + "ssl.truststore.type=PEM\nssl.keystore.type=PEM\n" + inline("ssl.truststore.certificates", "ca.pem") +
			inline("ssl.keystore.key", "ada.key") + inline("ssl.keystore.certificate.chain", "ada.crt")},
		{"PLAIN", saslTLS, over(kafka.SASLSSL) + passwordLogin("PLAIN", "ada", secret)},
		{"SCRAM-SHA-256", saslTLS, over(kafka.SASLSSL) + passwordLogin("SCRAM-SHA-256", "ada", secret)},
		{"SCRAM-SHA-512", saslTLS, over(kafka.SASLSSL) + passwordLogin("SCRAM-SHA-512", "ada", secret)},
		{"OAUTHBEARER", saslTLS, over(kafka.SASLSSL) + oauthLogin("app", secret)},
		{"GSSAPI", kerberos, over(kafka.SASLPlaintext) + kerberosLogin("ada", "ada.keytab")},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			u, topic, want := newUser(t, c.at, c.properties), newTopic(t), "ours\n"
			u.run(0, want, "produce", topic)
			if i%2 == 0 {
				u.java(kafka.ConsoleProducer, "theirs\n", "--topic", topic)
				want += "theirs\n"
			} else if got := u.java(kafka.ConsoleConsumer, "", "--topic", topic, "--partition", "0", "--offset", "earliest", "--max-messages", "1"); got != want {
				t.Errorf("the console consumer read %q", got)
			}
			if got := u.run(0, "", "consume", topic, "-e", "-g", newName("group")).Out.String(); got != want {
				t.Errorf("read %q, want %q", got, want)
			}
			expectSaid(t, &u.run(0, "", "watch-metadata", topic, "--once").Out, topic)
		})
	}
}

func TestFlagsNeedNoFile(t *testing.T) {
	t.Parallel()
	topic := newTopic(t)
	write("password", []byte(secret+"\n"))
	newUser(t, mutualTLS, "").run(0, "one\n", "produce", topic, "--tls-ca", file("ca.pem"), "--tls-cert", file("ada.crt"), "--tls-key", file("ada.key"))
	p := newUser(t, saslTLS, "").run(0, "", "consume", topic, "-e", "--tls-ca", file("ca.pem"), "--sasl", "scram-sha-512", "--user", "ada", "--password-file", file("password"))
	expectSaid(t, &p.Out, "one\n")
}
