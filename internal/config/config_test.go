package config

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"ksteady/internal/config/auth"
	"ksteady/internal/config/secret"
	"ksteady/internal/hint"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// resolve reads text as the file f, under more properties.
func resolve(text string, more ...Property) (*Settings, error) {
	props, err := parseFile("f", []byte(text))
	if err != nil {
		return nil, err
	}
	return Resolve(append(more, props...))
}

func args(list ...string) []Property { return must(Args(list)) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, name := range []string{"client.properties", "kcat.conf"} {
		text := string(must(os.ReadFile(filepath.Join("testdata", name))))
		crlf := strings.ReplaceAll(text, "\n", "\r\n")
		for form, saved := range map[string]string{
			"plain": text, "CRLF and BOM": "\ufeff" + crlf, "no last newline": strings.TrimSpace(text),
			"trailing spaces": strings.ReplaceAll(text, "\n", " \t\n"),
			"Latin-1":         must(charmap.ISO8859_1.NewEncoder().String(text)),
			"UTF-16LE":        must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
			"UTF-16BE":        must(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewEncoder().String(text)),
		} {
			s, err := resolve(saved)
			if err != nil {
				t.Errorf("%s, %s: %v", name, form, err)
				continue
			}
			got := fmt.Sprintln(s.Brokers.Addrs, s.Protocol, s.TLS.Trust.Path, s.TLS.SkipHostname, s.TLS.SkipVerify, s.SASL.Mechanism,
				s.SASL.User, s.SASL.Password.Reveal(), s.ClientID, s.Producer.Codec, s.Producer.Linger, s.Warnings)
			const want = `[kafka-1.test:9093 kafka-2.test:9093] {true true} C:\temp\new\trust.jks true false SCRAM-SHA-512 zoë p\ss #1 importer zstd 20ms []` + "\n"
			if got != want {
				t.Errorf("%s, %s:\n got %swant %s", name, form, got, want)
			}
		}
	}
}

func TestLayersOverrideInEitherSpelling(t *testing.T) {
	for _, keys := range [][2]string{{"linger.ms", "queue.buffering.max.ms"}, {"queue.buffering.max.ms", "linger.ms"}} {
		above := slices.Concat([]Property{Flag("--linger", keys[1], "4")}, args(keys[0]+"=3"), Environment([]string{variableOf(keys[1]) + "=2"}))
		for i := range 4 {
			if got, want := *must(resolve(keys[0]+"=1", above[i:]...)).Producer.Linger, time.Duration(4-i)*time.Millisecond; got != want {
				t.Errorf("%s: got %s, want %s", keys, got, want)
			}
		}
	}
	const jaas = `sasl.jaas.config=PlainLoginModule required username="java" password="${env:UNSET}";`
	if s := must(resolve(jaas, Environment([]string{"KSTEADY_PASSWORD=env"})...)); s.SASL.User != "java" || s.SASL.Password != "env" {
		t.Error("KSTEADY_PASSWORD should override just the password of a JAAS entry")
	}
	if s := must(resolve("sasl.username=c\nsasl.password=c", args(jaas, "sasl.password=x")...)); s.SASL.User != "java" {
		t.Error("a JAAS entry should override sasl.username")
	}
	if s := must(resolve("ssl.truststore.location=a.jks\nacks=bad", args("ssl.ca.pem=PEM", "acks=")...)); s.TLS.Trust.Path != "" || s.TLS.Trust.Inline != "PEM" {
		t.Error("inline PEM should replace a trust store")
	}
}

func TestProtocol(t *testing.T) {
	brokers := func(list string) []Property {
		return []Property{Flag("--brokers", "bootstrap.servers", secret.Text(list))}
	}
	for _, c := range []struct {
		file  string
		above []Property
		flags Switches
		want  string
	}{
		{"", nil, Switches{}, "{false false}"},
		{"ssl.ca.location=ca", nil, Switches{}, "{true false}"},
		{"ssl.ca.location=ca\nsecurity.protocol=PLAINTEXT", nil, Switches{}, "{false false}"},
		{"sasl.mechanism=PLAIN", nil, Switches{}, "security.protocol is not"},
		{"security.protocol=SASL_PLAINTEXT", nil, Switches{TLS: new(true)}, "{true true}"},
		{"security.protocol=SSL", nil, Switches{SASL: true}, "{true true}"},
		{"security.protocol=SSL", nil, Switches{TLS: new(false)}, "{false false}"},
		{"", brokers("SASL_SSL://a"), Switches{}, "{true true}"},
		{"security.protocol=SSL", brokers("INTERNAL://a"), Switches{}, "{true false}"},
		{"security.protocol=PLAINTEXT", brokers("SSL://a"), Switches{}, "{true false}"},
		{"security.protocol=SASL_SSL", brokers("PLAINTEXT://a"), Switches{}, "otherwise about TLS"},
		{"bootstrap.servers=SSL://a", args("security.protocol=PLAINTEXT"), Switches{}, "otherwise about TLS"},
		{"bootstrap.servers=PLAINTEXT://a\nsecurity.protocol=SSL", nil, Switches{}, "otherwise about TLS"},
		{"", brokers("SSL://a"), Switches{TLS: new(false)}, "otherwise about TLS"},
		{"", brokers("PLAINTEXT://a"), Switches{TLS: new(true)}, "otherwise about TLS"},
	} {
		protocol, err := must(resolve(c.file, c.above...)).settleProtocol(c.flags)
		got := fmt.Sprint(protocol)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q under %v: got %s, want %s", c.file, c.above, got, c.want)
		}
	}
}

func TestKeysAreJudged(t *testing.T) {
	for text, want := range map[string]string{
		"retries=3":                             "note f:1: retries is skipped",
		"\nlingr.ms=1":                          "warning f:2: lingr.ms: no such property; did you mean linger.ms?",
		"bootstrap.server=a":                    "error f:1: bootstrap.server: no such property; did you mean bootstrap.servers?",
		"group_id=a":                            "error f:1: group_id: no such property; did you mean group.id?",
		"transactional.id.prefix=a":             "warning f:1: transactional.id.prefix",
		"group.id=${GROUP}":                     "error f:1: group.id: its ${...} names no config provider",
		"schema.registry.novelty=1":             "warning f:1: schema.registry.novelty",
		"bootstrap.servers=a # prod":            "error f:1: bootstrap.servers: a comment here",
		`sasl.password="a"`:                     "warning f:1: sasl.password: the quotes",
		"acks=2":                                "error f:1: acks: its value cannot be used; choose from",
		"ssl.crl.location=crl":                  "error f:1: ssl.crl.location: ksteady cannot honour",
		"secuirty.protocol=SSL":                 "error f:1: secuirty.protocol: no such property; did you mean security.protocol?",
		"ssl.truststore.locaton=x":              "error f:1: ssl.truststore.locaton: no such property",
		"ssl.enabled.protocols=TLSv1":           "error f:1: ssl.enabled.protocols",
		"client.id=a\\\nsasl.password=b":        "error f:1: a backslash joins",
		"ssl.endpoint.identification.algorithm": "error f:1: ssl.endpoint.identification.algorithm: it has no value",
		"sasl.login.class=my.Class":             "error f:1: sasl.login.class: ksteady cannot honour",
		"sasl.login.class=org.apache.kafka.common.security.kerberos.KerberosLogin": "note f:1: sasl.login.class is set",
		"sasl.jaas.config=my.Module required;":                                     "error f:1: sasl.jaas.config: its login module",
	} {
		s, err := resolve(text)
		var got string
		switch {
		case err != nil:
			got = fmt.Sprintf("error %v; %s", err, hint.Of(err))
		case len(s.Warnings) > 0:
			got = fmt.Sprintf("warning %v; %s", s.Warnings[0], hint.Of(s.Warnings[0]))
		default:
			got = "note " + s.Notes[0]
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func TestLoginModules(t *testing.T) {
	s := must(resolve(`sasl.jaas.config=Krb5LoginModule required useKeyTab=true storeKey=true keyTab="C:\keys\new.keytab" principal="a@B" serviceName=k;`))
	if want := (auth.Kerberos{Service: "k", Principal: "a@B", Keytab: `C:\keys\new.keytab`}); s.mechanism() != auth.GSSAPI || s.SASL.Kerberos != want {
		t.Errorf("got %+v", s.SASL)
	}
	s = must(resolve(`sasl.jaas.config=OAuthBearerLoginModule required clientId=i clientSecret=s scope="a b" extension_pool=p ssl.truststore.location=t;`))
	if o := s.SASL.OAuth; fmt.Sprintln(o.ClientID, o.ClientSecret.Reveal(), o.Scopes, s.SASL.Extensions, o.TLS.Trust.Path) != "i s [a b] map[pool:p] t\n" {
		t.Errorf("got %+v", s.SASL)
	}
	s = must(resolve("sasl.jaas.config=OAuthBearerLoginModule required awsProfileName=p;\nsasl.login.callback.handler.class=x.IAMOAuthBearerLoginCallbackHandler"))
	if s.mechanism() != auth.MSKIAM || s.SASL.AWS.Profile != "p" {
		t.Errorf("got %+v", s.SASL)
	}
	for _, text := range []string{
		`sasl.jaas.config=OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=me unsecuredLoginListClaim_scope="|a|b" unsecuredLoginLifetimeSeconds=60 unsecuredLoginExtension_x=y;`,
		`sasl.oauthbearer.config=principal=me scope=a,b lifeSeconds=60 extension_x=y`,
	} {
		s = must(resolve(text))
		u := s.SASL.OAuth.Unsecured
		if got := fmt.Sprintf("%s %s %s", must(json.Marshal(u.Claims)), u.Life, s.SASL.Extensions); got != `{"scope":["a","b"],"sub":"me"} 1m0s map[x:y]` {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestSecretsDoNotPrint(t *testing.T) {
	given := []string{
		"sasl.password=hunter2", "ssl.key.pem=hunter2", "sasl.oauthbearer.token.command=echo hunter2", "schema.registry.ssl.key.password=hunter2",
		"schema.registry.url=https://a:hunter2@b", "basic.auth.user.info=a:hunter2", "schema.registry.bearer.auth.token=hunter2",
		"sasl.oauthbearer.refresh.token=hunter2", "sasl.oauthbearer.assertion=hunter2", "sasl.oauthbearer.api.key=hunter2",
		"sasl.oauthbearer.password.grant.password=hunter2", "sasl.aws.role.secret.access.key=hunter2", "sasl.aws.role.session.token=hunter2",
		`sasl.jaas.config=PlainLoginModule required password="hunter2";`,
	}
	environment := Environment([]string{"KAFKA_OPTS=-Djavax.net.ssl.trustStore=. -Djavax.net.ssl.trustStorePassword=hunter2", "OAUTH_CLIENT_SECRET=hunter2"})
	s := must(resolve("producer.ssl.key.password=hunter2", append(args(given...), environment...)...))
	if s.Registry.UserInfo != "a:hunter2" || s.Registry.TLS.KeyPassword != "hunter2" || s.Registry.Bearer.Source.Kind != auth.FromText {
		t.Errorf("got %+v", s.Registry)
	}
	shown := fmt.Sprintf("%+v %#v %s %s", *s, *s, must(json.Marshal(s)), Repeatable(append(given, "pasword=hunter2")))
	if strings.Contains(shown, "hunter2") {
		t.Errorf("a secret shows in %s", shown)
	}
}

func TestEveryKeyIsDocumented(t *testing.T) {
	page := string(must(os.ReadFile("../../docs/properties.md")))
	for _, key := range Keys() {
		// The page gives the rule for these prefixes once.
		for _, prefix := range []string{registryPrefix, "sasl.oauthbearer."} {
			if rest, ok := strings.CutPrefix(key, prefix); ok && lookup(rest) != nil && strings.Contains(rest, ".") {
				key = rest
			}
		}
		if !strings.Contains(page, "`"+key+"`") {
			t.Errorf("docs/properties.md lacks %s", key)
		}
	}
}

func FuzzResolve(f *testing.F) {
	f.Add(string(must(os.ReadFile("testdata/client.properties"))))
	f.Add("sasl.oauthbearer.config=principal=a extension_b=c\nsasl.password=${env:PATH}\nssl.cipher.suites=a:b")
	f.Add(`sasl.jaas.config=OAuthBearerLoginModule required unsecuredLoginListClaim_a="";`)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "{file") || strings.Contains(text, "{dir") {
			t.Skip("it would read any file")
		}
		if _, err := resolve(text); err != nil && hint.Of(err) == "" {
			t.Errorf("%v has no hint", err)
		}
	})
}
