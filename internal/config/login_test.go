package config

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"ksteady/internal/config/auth"
	"ksteady/internal/hint"
)

// outcome secures a connection with the file f and the variables. It returns the
// warnings and then the error, or else how the connection is made and what opens its login.
func outcome(t *testing.T, file string, environ ...string) string {
	t.Helper()
	var lines []string
	s, err := resolve(file, Environment(environ)...)
	var sec Security
	if err == nil {
		sec, err = s.Secure(Switches{})
		for _, warning := range s.Warnings {
			lines = append(lines, fmt.Sprintf("warning: %v; %s", warning, hint.Of(warning)))
		}
	}
	var first []byte
	if err == nil && sec.SASL != nil {
		_, first, err = sec.SASL.Authenticate(t.Context(), "127.0.0.1:9092")
	}
	if err != nil {
		lines = append(lines, fmt.Sprintf("error: %v; %s", err, hint.Of(err)))
	}
	if said := strings.Join(lines, "\n"); strings.Contains(said, "hunter2") {
		t.Errorf("a secret shows in %s", said)
	}
	if err == nil {
		lines = append(lines, s.summary()+": "+strings.NewReplacer("\x00", "|", "\x01", "|").Replace(string(first)))
	}
	return strings.Join(lines, "\n")
}

func expectStart(t *testing.T, given, got, want string) {
	t.Helper()
	if !strings.HasPrefix(got, want) {
		t.Errorf("%s\n got %s\nwant %s", given, got, want)
	}
}

const (
	withSASL  = "security.protocol=SASL_PLAINTEXT\n"
	withPlain = withSASL + "sasl.mechanism=PLAIN\n"
	withOAuth = withSASL + "sasl.mechanism=OAUTHBEARER\n"
	strimzi   = withOAuth + "sasl.login.callback.handler.class=io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler\n"

	asPlain  = "connecting with no TLS and SASL PLAIN: "
	asBearer = "connecting with no TLS and SASL OAUTHBEARER: n,,|auth=Bearer "
)

// echoEndpoint grants a token that spells out the request for it.
func echoEndpoint(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, password, _ := r.BasicAuth()
		if err := r.ParseForm(); err != nil {
			t.Error(err)
		}
		fmt.Fprintf(w, `{"access_token":"%s:%s?%s"}`, id, password, strings.ReplaceAll(r.PostForm.Encode(), "%3A", ":"))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestJAASFileOfKafkaOpts(t *testing.T) {
	inFolder(t, map[string]string{
		"my jaas.conf": `KafkaServer { PlainLoginModule required username="broker" password="hunter2"; };
			KafkaClient {
				org.apache.kafka.common.security.scram.ScramLoginModule required username="bob" password="b";
				org.apache.kafka.common.security.plain.PlainLoginModule required username="ann" password="a\"\\";
				org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId="app" clientSecret="${app.secret}";
			};
			Client { org.apache.zookeeper.server.auth.DigestLoginModule required username="zk" password="hunter2"; };`,
		"plain.conf":  `KafkaClient { PlainLoginModule required username="cat" password="${env:PW}"; };`,
		"broker.conf": `KafkaServer { PlainLoginModule required username="broker" password="hunter2"; };`,
		"broken.conf": "KafkaClient {\n PlainLoginModule required\n password=\"hunter2;\n};",
		"other.conf":  `KafkaClient { OAuthBearerLoginModule required oauth.token.endpoint.uri="https://other.test" oauth.client.id=prod oauth.client.secret=hunter2; };`,
		"typo.conf":   "KafkaClient {\n PlainLoginModule required username=a pasword=hunter2;\n};",
	})
	t.Setenv("PW", "c")
	const flag, ann = "-Djava.security.auth.login.config=", asPlain + `|ann|a"\`
	const named, blamed = `-Xmx1g "` + flag + `my jaas.conf" -Dapp.secret=s`, "KAFKA_OPTS: java.security.auth.login.config: "
	for _, c := range []struct{ file, flags, want string }{
		{withPlain, named, ann},
		{withPlain, flag + "gone " + flag + "='my jaas.conf'", ann},
		{withPlain, flag + "file://" + filepath.ToSlash(must(filepath.Abs("my%20jaas.conf"))), ann},
		{withSASL + "sasl.mechanism=SCRAM-SHA-256", named, "connecting with no TLS and SASL SCRAM-SHA-256: n,,n=bob,"},
		{withOAuth + "sasl.oauthbearer.token.endpoint.url=" + echoEndpoint(t), named, asBearer + "app:s?grant_type=client_credentials|"},
		{withSASL, flag + "plain.conf", asPlain + "|cat|c"},
		{withPlain + "java.security.auth.login.config=plain.conf", named, asPlain + "|cat|c"},
		{withPlain + "sasl.password=new", named, asPlain + "|ann|new"},

		// It is not read without SASL, or for someone else.
		{"", flag + "broken.conf", "connecting with no TLS and no SASL"},
		{withPlain + "sasl.username=dan\nsasl.password=d", flag + "broken.conf", asPlain + "|dan|d"},
		{withPlain + "sasl.username=dan", named, "error: f:2: sasl.mechanism: PLAIN needs a password"},
		{withPlain + "sasl.jaas.config=PlainLoginModule required username=dan;", named, "error: f:2: sasl.mechanism: PLAIN needs a password"},
		{withOAuth + "sasl.oauthbearer.token=t", flag + "broken.conf", asBearer + "t|"},

		{withPlain, flag + "gone", "warning: " + blamed + "cannot read gone"},
		{withPlain, flag + "broker.conf", "warning: " + blamed + "broker.conf has no KafkaClient section"},
		{withOAuth, flag + "plain.conf", "warning: " + blamed + "plain.conf has no OAuthBearerLoginModule"},
		{withOAuth + "sasl.oauthbearer.token.endpoint.url=" + echoEndpoint(t), flag + "other.conf", "warning: other.conf:1: KafkaClient oauth.token.endpoint.uri: its login is not used, since f:3"},
		{strimzi + "sasl.oauthbearer.client.id=a\nsasl.oauthbearer.client.secret=b\nsasl.oauthbearer.token.endpoint.url=" + echoEndpoint(t),
			"-Doauth.token.endpoint.uri=https://other.test -Doauth.refresh.token=hunter2", "warning: KAFKA_OPTS: oauth.token.endpoint.uri: its login is not used"},
		{withPlain, flag + "broken.conf", "error: " + blamed + "broken.conf: line 3: option 1 is not"},
		{withPlain, flag + "typo.conf", "error: typo.conf:2: KafkaClient: option 2 of PlainLoginModule cannot be honoured; did you mean password?"},
	} {
		expectStart(t, c.file+" with "+c.flags, outcome(t, c.file, "KAFKA_OPTS="+c.flags), c.want)
	}
}

func TestKerberosFromKafkaOpts(t *testing.T) {
	inFolder(t, map[string]string{
		"unix.conf":    `KafkaClient { Krb5LoginModule required useKeyTab=true keyTab="file://${user.home}${/}a.keytab" principal="a@B" useFirstPass=false; };`,
		"windows.conf": `KafkaClient { Krb5LoginModule required useKeyTab=true keyTab="C:\keys\new.keytab" principal="a@B"; };`,
	})
	for _, c := range []struct{ login, variable, keytab, conf string }{
		{"unix.conf", "", filepath.Join(must(os.UserHomeDir()), "a.keytab"), "java.conf"},
		{"windows.conf", "mit.conf", `C:\keys\new.keytab`, ""},
	} {
		t.Setenv("KRB5_CONFIG", c.variable)
		s := must(resolve("sasl.kerberos.service.name=k", Environment([]string{"KAFKA_OPTS=-Djava.security.krb5.conf=java.conf -Djava.security.auth.login.config=" + c.login})...))
		err := s.settleLogin()
		if want := (auth.Kerberos{Service: "k", Principal: "a@B", Keytab: c.keytab, Conf: c.conf}); err != nil || s.SASL.Kerberos != want {
			t.Errorf("%s gives %+v, %v", c.login, s.SASL.Kerberos, err)
		}
	}
}

func TestOAuthOptionsOfVendors(t *testing.T) {
	inFolder(t, map[string]string{"held": "from-file\n"})
	url := echoEndpoint(t)
	login := func(options string) string {
		return strimzi + `sasl.jaas.config=OAuthBearerLoginModule required ` + options + ` oauth.client.id="a" oauth.token.endpoint.uri="` + url + `";`
	}
	endpoint := withOAuth + "sasl.oauthbearer.token.endpoint.url=" + url + "\n"
	const assertion = "client_assertion=from-file&client_assertion_type=urn:ietf:params:oauth:client-assertion-type:jwt-bearer&"
	const jwtBearer = ":?assertion=from-file&grant_type=" + auth.JWTBearer + "|"
	for file, want := range map[string]string{
		login(`oauth.client.secret=b oauth.scope="x y" oauth.audience=k oauth.sasl.extension.pool=p`): "a:b?audience=k&grant_type=client_credentials&scope=x+y|pool=p|",
		login(`oauth.client.secret=b oauth.username.claim=u oauth.fallback.username.prefix=c oauth.http.retries=1 oauth.read.timeout.seconds=9 ` +
			`oauth.access.token.is.jwt=false oauth.jwks.endpoint.uri=j oauth.valid.issuer.uri=i oauth.ssl.endpoint.identification.algorithm=""`): "a:b?grant_type=client_credentials|",
		login(`oauth.client.secret=b oauth.client.credentials.grant.type=custom`):              "a:b?grant_type=custom|",
		login(`oauth.refresh.token=r`):                                                         ":?client_id=a&grant_type=refresh_token&refresh_token=r|",
		login(`oauth.refresh.token.location=held oauth.refresh.token=r oauth.client.secret=b`): "a:b?grant_type=refresh_token&refresh_token=from-file|",
		login(`oauth.password.grant.username=u oauth.password.grant.password=p`):               ":?client_id=a&grant_type=password&password=p&username=u|",
		login(`oauth.client.assertion.location=held`):                                          ":?" + assertion + "client_id=a&grant_type=client_credentials|",
		login(`oauth.client.assertion=j oauth.client.assertion.type=saml`):                     ":?client_assertion=j&client_assertion_type=saml&",
		login(`oauth.access.token=t`):                                                          "t|",
		login(`oauth.access.token.location=held oauth.access.token=t`):                         "from-file|",

		// Confluent's, with an option on each line and a list in an extension.
		endpoint + "sasl.jaas.config=OAuthBearerLoginModule required clientId='a' \\\n clientSecret='b' \\\n ssl.protocol='TLS' \\\n extension_identityPoolId='p,q';": "a:b?grant_type=client_credentials|identityPoolId=p,q|",

		// Kafka's and librdkafka's assertions.
		endpoint + "sasl.oauthbearer.assertion.private.key.file=k\nsasl.oauthbearer.token=t":                              "t|",
		endpoint + "sasl.oauthbearer.assertion.file=held\nsasl.oauthbearer.assertion.algorithm=RS256":                     ":?" + assertion + "grant_type=client_credentials|",
		endpoint + "sasl.oauthbearer.assertion.file=held\nsasl.oauthbearer.grant.type=" + auth.JWTBearer:                  jwtBearer,
		endpoint + "sasl.oauthbearer.assertion.file=held\nsasl.oauthbearer.jwt.retriever.class=org.JwtBearerJwtRetriever": jwtBearer,

		// Google's local server, as librdkafka is told of it.
		withOAuth + "sasl.oauthbearer.method=oidc\nsasl.oauthbearer.config=mine\nsasl.oauthbearer.metadata.authentication.type=none\nsasl.oauthbearer.client.id=unused\nsasl.oauthbearer.client.secret=unused\n" +
			"sasl.oauthbearer.token.endpoint.url=" + strings.TrimPrefix(url, "http://"): "unused:unused?",

		// IBM's handler, which is not MSK's.
		endpoint + "sasl.login.callback.handler.class=com.ibm.eventstreams.oauth.client.IAMOAuthBearerLoginCallbackHandler\n" +
			`sasl.jaas.config=OAuthBearerLoginModule required grant_type="urn:ibm:params:oauth:grant-type:apikey" apikey="k";`: ":?apikey=k&grant_type=urn:ibm:params:oauth:grant-type:apikey|",
	} {
		expectStart(t, file, outcome(t, file), asBearer+want)
	}
	for file, want := range map[string]string{
		login(`oauth.client.secert=hunter2`):                                                              "error: f:4: sasl.jaas.config: option 1 of OAuthBearerLoginModule cannot be honoured; did you mean oauth.client.secret?",
		login(`oauth.refresh.token.location=gone`):                                                        "error: f:2: sasl.mechanism: no refresh token: cannot read the file",
		login(`oauth.password.grant.username=u`):                                                          "error: f:2: sasl.mechanism: the password grant needs a password",
		endpoint + "sasl.oauthbearer.assertion.private.key.pem=hunter2":                                   "error: f:4: sasl.oauthbearer.assertion.private.key.pem: ksteady cannot honour this; get the token with",
		withPlain + "sasl.jaas.config=PlainLoginModule required username=a; \\\nssl.key.password=hunter2": "error: f:3: sasl.jaas.config: there is more after the semicolon",
		withOAuth + "sasl.oauthbearer.config=wrong":                                                       "error: f:3: sasl.oauthbearer.config: its value cannot be used",
	} {
		expectStart(t, file, outcome(t, file), want)
	}
	if life := must(resolve(login("oauth.max.token.expiry.seconds=600"))).SASL.OAuth.MaxLife; life != 10*time.Minute {
		t.Errorf("tokens are used for %s", life)
	}
}

func TestStrimziOptionsFromTheEnvironment(t *testing.T) {
	environ := []string{"OAUTH_TOKEN_ENDPOINT_URI=" + echoEndpoint(t), "OAUTH_CLIENT_ID=a", "OAUTH_CLIENT_SECRET=b", "KAFKA_OPTS=-Doauth.client.id=system"}
	for file, want := range map[string]string{
		strimzi + "sasl.jaas.config=OAuthBearerLoginModule required ;":                    asBearer + "system:b?",
		strimzi + "sasl.jaas.config=OAuthBearerLoginModule required oauth.client.id=own;": asBearer + "own:b?",
		withOAuth: "error: f:2: sasl.mechanism: there is no source of tokens",
	} {
		expectStart(t, file, outcome(t, file, environ...), want)
	}
}

func TestHandlersThatCannotRun(t *testing.T) {
	const refused = "error: f:3: sasl.login.callback.handler.class: ksteady cannot run this Java class; "
	const command = refused + "add sasl.oauthbearer.token.command="
	const handler = withOAuth + "sasl.login.callback.handler.class="
	const mds = handler + "io.confluent.kafka.clients.plugins.auth.token.TokenUserLoginCallbackHandler\n" +
		`sasl.jaas.config=OAuthBearerLoginModule required username="ann" password="hunter2" metadataServerUrls="http://127.0.0.1:8090";` + "\n"
	for file, want := range map[string]string{
		handler + "com.example.Handler\nsasl.client.callback.handler.class=org.SaslClientCallbackHandler": command + "CMD, where",
		handler + "com.example.AzureHandler":                                   command + "az account get-access-token",
		handler + "com.google.cloud.hosted.kafka.auth.GcpLoginCallbackHandler": command + "b() {",
		handler + "com.ibm.eventstreams.oauth.client.IAMOAuthBearerLoginCallbackHandler\nsasl.jaas.config=OAuthBearerLoginModule required profile_id=p;": command + "ibmcloud iam",
		mds:                              command + "curl ",
		mds + "sasl.oauthbearer.token=t": asBearer + "t|",
		withPlain + "sasl.login.callback.handler.class=com.example.Vault": refused + "remove it",
	} {
		expectStart(t, file, outcome(t, file), want)
	}
	if got := tokenCommand("com.example.Handler", "mine.servicebus.test:9093"); !strings.HasSuffix(got, "--resource https://mine.servicebus.test") {
		t.Errorf("the command for Event Hubs is %s", got)
	}
}

func TestTheCommandForGoogleBuildsItsToken(t *testing.T) {
	if _, err := exec.LookPath("base64"); err != nil || runtime.GOOS == "windows" {
		t.Skip("the command is for sh")
	}
	access := "ya29." + strings.Repeat("?>", 100)
	gcloud := `gcloud() { if [ $1 = auth ]; then echo '` + access + `'; else echo ann@example.test; fi; }; `
	got := outcome(t, withOAuth+"sasl.oauthbearer.token.command="+gcloud+googleCommand)
	var parts []string
	for part := range strings.SplitSeq(strings.Trim(strings.TrimPrefix(got, asBearer), "|"), ".") {
		decoded, _ := base64.RawURLEncoding.DecodeString(part)
		parts = append(parts, string(decoded))
	}
	if len(parts) != 3 || !strings.Contains(parts[0], "GOOG_OAUTH2_TOKEN") || !strings.HasSuffix(parts[1], `,"sub":"ann@example.test"}`) || parts[2] != access {
		t.Errorf("%s holds %q", got, parts)
	}
}

func TestKeysForOtherComponents(t *testing.T) {
	const plaintext, stated = "connecting with no TLS and no SASL", "security.protocol=PLAINTEXT\n"
	const unset = ": this is for another component, and security.protocol is not set"
	for file, want := range map[string]string{
		"confluent.monitoring.interceptor.security.protocol=SASL_SSL\nconfluent.monitoring.interceptor.sasl.jaas.config=hunter2\nconfluent.license=x": plaintext,
		"listener.name.a.plain.sasl.jaas.config=hunter2\nlistener.security.protocol.map=A:SSL\nzookeeper.ssl.client.enable=true":                      plaintext,
		"key.converter=a.B\nvalue.converter.basic.auth.user.info=a:hunter2\noffset.storage.topic=t\nproducer.acks=1\nconsumer.group.id=g":             plaintext,
		stated + "producer.security.protocol=SSL\nkafkastore.ssl.key.password=hunter2\nserver.ssl.key-store=k\nksql.schema.registry.url=u":            plaintext,
		"admin.security.protocol=plaintext":                           plaintext,
		"security.protocol=SSL\nproducer.security.protocol=PLAINTEXT": "connecting with TLS and no SASL",

		// The prefix may be the mistake.
		"kafka.sasl.mechanism=PLAIN\nkafka.security.protocol=SASL_SSL":        "error: f:2: kafka.security.protocol" + unset,
		"listener.security.protocol=SSL":                                      "error: f:1: listener.security.protocol" + unset,
		"spring.kafka.ssl.trust-store-location=t":                             "warning: f:1: spring.kafka.ssl.trust-store-location" + unset,
		stated + "sasl.jaas.config=\norg.security.PlainLoginModule required;": "error: f:3: this is not a property",
		"// Ours.\nKafkaClient\n{ org.security.PlainLoginModule required; };": "error: f is a JAAS file",
		stated + "sasl.security.protocol=SSL":                                 "error: f:2: sasl.security.protocol: no such property",
		stated + "schema.registy.ssl.truststore.location=t":                   "error: f:2: schema.registy.ssl.truststore.location: no such property",
		stated + "schema.registry.ssl.truststore.locaton=t":                   "error: f:2: schema.registry.ssl.truststore.locaton: no such property",
		stated + "enable.ssl.certificate.verificaton=true":                    "error: f:2: enable.ssl.certificate.verificaton: no such property",
	} {
		expectStart(t, file, outcome(t, file), want)
	}
	if s := must(resolve("producer.acks=1", args("consumer.client.rack=g")...)); s.Producer.Acks != "" || len(s.Warnings) != 1 {
		t.Errorf("a prefix should be skipped in a file, and warned of in -X: %+v", s)
	}
}

// zone is a resolver's answers, for names and for addresses.
type zone map[string][]string

func (z zone) LookupHost(_ context.Context, host string) ([]string, error) { return z[host], nil }
func (z zone) LookupAddr(_ context.Context, ip string) ([]string, error)   { return z[ip], nil }

func TestCanonicalAddrs(t *testing.T) {
	dns := zone{
		"all.test":  {"127.0.0.1", "127.0.0.2", "127.0.0.3"},
		"127.0.0.1": {"One.test."}, "One.test.": {"127.0.0.1"},
		"127.0.0.2": {"stale.test.", "two.test."}, "two.test.": {"127.0.0.2"}, "stale.test.": {"127.0.0.9"},
		"second.test": {"127.0.0.2"}, "nameless.test": {"127.0.0.3"},
	}
	got := canonicalAddrs(dns, []string{"all.test:1", "second.test:1", "nameless.test:2", "gone.test:3"})
	if want := []string{"one.test:1", "two.test:1", "nameless.test:2", "gone.test:3"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
