package config

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"ksteady/internal/config/auth"
	"ksteady/internal/config/certs"
	"ksteady/internal/config/secret"
)

func saslRows() []row {
	// Each handler says whether it stands for MSK's IAM.
	handlers := oneOf(map[string]bool{
		"OAuthBearerLoginCallbackHandler": false, "OAuthBearerUnsecuredLoginCallbackHandler": false, "JaasClientOauthLoginCallbackHandler": false,
		"IAMClientCallbackHandler": true, "IAMOAuthBearerLoginCallbackHandler": true,
	})
	return slices.Concat([]row{
		field("sasl.mechanism sasl.mechanisms", 0, among(auth.Mechanisms...), func(s *Settings) *auth.Mechanism { return &s.SASL.Mechanism }),
		field("sasl.username", literal, asText, func(s *Settings) *string { return &s.SASL.User }),
		field("sasl.password", hidden|exact|literal, asSecret, func(s *Settings) *secret.Text { return &s.SASL.Password }),
		field("sasl.scram.tokenauth", 0, asBool, func(s *Settings) *bool { return &s.SASL.DelegationToken }),
		// expandLogin has replaced this one before any row is applied.
		{[]string{jaasKey}, hidden, func(*Settings, value) error { return nil }},
		field("sasl.login.callback.handler.class sasl.client.callback.handler.class", 0, handlers, func(s *Settings) *bool { return &s.iamHandler }),

		field("sasl.kerberos.service.name", 0, asText, func(s *Settings) *string { return &s.SASL.Kerberos.Service }),
		field("sasl.kerberos.principal", 0, asText, func(s *Settings) *string { return &s.SASL.Kerberos.Principal }),
		field("sasl.kerberos.keytab", 0, asPath, func(s *Settings) *string { return &s.SASL.Kerberos.Keytab }),
		field("sasl.kerberos.ccache", 0, asPath, func(s *Settings) *string { return &s.SASL.Kerberos.Cache }),

		field("sasl.aws.profile", 0, asText, func(s *Settings) *string { return &s.SASL.AWS.Profile }),
		field("sasl.aws.role.arn", 0, asText, func(s *Settings) *string { return &s.SASL.AWS.Role }),
		field("sasl.aws.role.session.name", 0, asText, func(s *Settings) *string { return &s.SASL.AWS.SessionName }),
		field("sasl.aws.role.external.id", hidden, asSecret, func(s *Settings) *secret.Text { return &s.SASL.AWS.ExternalID }),
		field("sasl.aws.sts.region", 0, asText, func(s *Settings) *string { return &s.SASL.AWS.STSRegion }),
	}, oauthRows(), refused("sasl.login.class", "remove it: ksteady runs no Java classes"))
}

func oauthRows() []row {
	endpointTLS := tlsRows("sasl.oauthbearer.", func(s *Settings) *certs.Settings { return &s.SASL.OAuth.TLS })
	endpointTLS[0].names = append(endpointTLS[0].names, "https.ca.location", "https.ca.pem")
	return slices.Concat([]row{
		field("sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.token.file sasl.oauthbearer.token.command sasl.oauthbearer.token", hidden, asSource, func(s *Settings) *auth.Source { return &s.SASL.OAuth.Source }),
		field("sasl.oauthbearer.client.id sasl.oauthbearer.client.credentials.client.id", 0, asText, func(s *Settings) *string { return &s.SASL.OAuth.ClientID }),
		field("sasl.oauthbearer.client.secret sasl.oauthbearer.client.credentials.client.secret", hidden|exact|literal, asSecret, func(s *Settings) *secret.Text { return &s.SASL.OAuth.ClientSecret }),
		field("sasl.oauthbearer.scope", 0, asList, func(s *Settings) *[]string { return &s.SASL.OAuth.Scopes }),
		field("sasl.oauthbearer.audience", 0, asText, func(s *Settings) *string { return &s.SASL.OAuth.Audience }),
		field("sasl.oauthbearer.extensions", hidden, asExtensions, func(s *Settings) *map[string]string { return &s.SASL.Extensions }),
		{[]string{"sasl.oauthbearer.config"}, hidden, (*Settings).setUnsecured},
		check("sasl.oauthbearer.method", among("default", "oidc")),
		check("sasl.oauthbearer.grant.type", among("client_credentials")),
		check("sasl.oauthbearer.jwt.retriever.class", among("DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever")),
		check("enable.sasl.oauthbearer.unsecure.jwt", asBool),
	}, endpointTLS, refused(
		"sasl.oauthbearer.assertion.file sasl.oauthbearer.assertion.private.key.file sasl.oauthbearer.metadata.authentication.type",
		"get the token with sasl.oauthbearer.token.command instead"))
}

// asSource tells the kind of source from the last word of the key.
func asSource(v value) (auth.Source, error) {
	kind := map[string]auth.SourceKind{"url": auth.FromEndpoint, "file": auth.FromFile, "command": auth.FromCommand, "token": auth.FromText}[className(v.from.Key)]
	var err error
	if kind == auth.FromFile {
		v.text, err = asPath(v)
	} else if u, bad := url.Parse(v.text); kind == auth.FromEndpoint && bad == nil && u.Scheme == "file" {
		kind, v.text = auth.FromFile, u.Opaque+u.Path
	}
	return auth.Source{Kind: kind, Text: secret.Text(v.text)}, err
}

func asExtensions(v value) (map[string]string, error) {
	extension := regexp.MustCompile(`^\s*([A-Za-z]+)=([ -~]*?)\s*$`)
	extensions := make(map[string]string)
	for pair := range strings.SplitSeq(v.text, ",") {
		m := extension.FindStringSubmatch(pair)
		if m == nil || m[1] == "auth" {
			return nil, badValue("write name=value,name=value, with only letters in the names")
		}
		extensions[m[1]] = m[2]
	}
	return extensions, nil
}
