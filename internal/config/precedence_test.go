package config

import (
	"strings"
	"testing"
)

// typed resolves a file that was typed, in an environment.
func typed(text, environ string, more ...Property) (s *Settings, warning, err error) {
	env, warning := Beneath(must(parseFile("f", []byte(text))), more, Environment(strings.Fields(environ)), "")
	s, err = resolve(text, append(env, more...)...)
	return s, warning, err
}

func TestVariablesUnderATypedFile(t *testing.T) {
	const (
		bare  = "bootstrap.servers=dev:1,dev:2\n"
		login = "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=ann\n"
		jaas  = `sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required username="ann" password="file";`
	)
	t.Setenv("DEV", "dev:1")
	for _, tt := range []struct {
		name, file, environ, broker, password string
		warns                                 bool
	}{
		{"the file wins", bare + login + "sasl.password=file", "KSTEADY_BROKERS=prod:1 KSTEADY_USER=bob", "dev:1", "file", false},
		{"its JAAS entry wins", bare + jaas, "", "dev:1", "file", false},
		{"a password fills in", bare + login, "", "dev:1", "env", false},
		{"the same cluster", bare + login, "KSTEADY_BROKERS=dev:2 KSTEADY_SASL=plain", "dev:1", "env", false},
		{"the same by a reference", "bootstrap.servers=${env:DEV}\n" + login, "KSTEADY_BROKERS=dev:1", "dev:1", "env", false},
		{"a file without brokers", login, "KSTEADY_BROKERS=prod:1", "prod:1", "env", false},
		{"other brokers", bare + login, "KSTEADY_METADATA_BROKER_LIST=prod:1", "dev:1", "", true},
		{"another user", bare + login, "KSTEADY_USER=bob", "dev:1", "", true},
		{"a user alone", bare, "KSTEADY_USER=bob", "dev:1", "", true},
		{"another registry", bare + "schema.registry.url=http://dev", "KSTEADY_REGISTRY=http://prod", "dev:1", "", true},
		{"a login that the file does not ask for", bare, "KSTEADY_SECURITY_PROTOCOL=SASL_PLAINTEXT KSTEADY_USER=bob", "dev:1", "", true},
	} {
		s, warning, err := typed(tt.file, tt.environ+" KSTEADY_PASSWORD=env")
		if err != nil {
			t.Fatalf("%s: %v", tt.name, err)
		}
		if s.Brokers.Addrs[0] != tt.broker || s.SASL.Password.Reveal() != tt.password || (warning != nil) != tt.warns {
			t.Errorf("%s: got %s, the password %q and the warning %v", tt.name, s.Brokers.Addrs, s.SASL.Password.Reveal(), warning)
		}
	}
}

func TestALoginThatWasNotTypedStaysWithItsBrokers(t *testing.T) {
	const (
		plain = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
		prod  = "bootstrap.servers=prod:1,prod:2\n" + plain
		login = "sasl.username=ann\nsasl.password=secret"
	)
	for _, tt := range []struct {
		name, file, environ, typed string
		inherited, refused         bool
	}{
		{"other brokers", prod + login, "", "bootstrap.servers=dev:1", true, true},
		{"a token", prod + "sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token=t", "", "bootstrap.servers=dev:1", true, true},
		{"its user, with a variable's password", prod + "sasl.username=ann", "KSTEADY_PASSWORD=p", "bootstrap.servers=dev:1", true, true},
		{"a variable's password", plain + "sasl.username=ann", "KSTEADY_BROKERS=prod:1 KSTEADY_PASSWORD=p", "bootstrap.servers=dev:1", false, true},
		{"one of its brokers", prod + login, "", "bootstrap.servers=prod:2", true, false},
		{"a typed file", prod + login, "", "bootstrap.servers=dev:1", false, false},
		{"a file for any brokers", plain + login, "", "bootstrap.servers=dev:1", true, false},
		{"a login of its own", prod + login, "KSTEADY_PASSWORD=p", "bootstrap.servers=dev:1 sasl.username=bob", true, false},
	} {
		s := must(resolve(tt.file, append(Environment(strings.Fields(tt.environ)), args(strings.Fields(tt.typed)...)...)...))
		if _, err := s.Secure(Switches{InheritedFile: tt.inherited}); (err != nil) != tt.refused || err != nil && !strings.Contains(err.Error(), "for other brokers") {
			t.Errorf("%s: got %v", tt.name, err)
		}
	}
}

func TestReadOnlyIsNotLostByAccident(t *testing.T) {
	for _, tt := range []struct {
		file, environ string
		args          []string
		want          bool
	}{
		{"", "", nil, false},
		{"ksteady.read.only=true", "KSTEADY_READ_ONLY=false", nil, true},
		{"bootstrap.servers=dev\nksteady.read.only=false", "KSTEADY_READ_ONLY=true", nil, true},
		{"bootstrap.servers=dev", "KSTEADY_BROKERS=prod KSTEADY_READ_ONLY=1", nil, true},
		{"ksteady.read.only=true", "KSTEADY_READ_ONLY=true", []string{"ksteady.read.only=false"}, false},
	} {
		if s, _, err := typed(tt.file, tt.environ, args(tt.args...)...); err != nil || s.ReadOnly != tt.want {
			t.Errorf("%+v: got the opposite, or %v", tt, err)
		}
	}
	for _, slip := range [][2]string{
		{"ksteady.read.only=yes"}, {"ksteady.read.only="}, {"ksteady.readonly=true"}, {"ksteady.read-only=true"}, {"read.only=true"}, {"kstedy.read.only=true"}, {"", "KSTEADY_READONLY=true"},
	} {
		if _, _, err := typed(slip[0], slip[1]); err == nil {
			t.Errorf("%q was accepted", slip)
		}
	}
}
