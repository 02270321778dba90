package config

import (
	"crypto/tls"
	"slices"
	"strings"

	"ksteady/internal/config/certs"
	"ksteady/internal/config/secret"
)

func brokerTLSRows() []row { return tlsRows("", func(s *Settings) *certs.Settings { return &s.TLS }) }

// tlsRows returns the ssl properties under a prefix, for the settings that of
// returns.
func tlsRows(prefix string, of func(*Settings) *certs.Settings) []row {
	hostname := oneOf(map[string]bool{"https": false, "none": true, "": true})
	rows := slices.Concat([]row{
		field("ssl.truststore.location ssl.ca.location ssl.truststore.certificates ssl.ca.pem", 0, asMaterial, func(s *Settings) *certs.Material { return &of(s).Trust }),
		field("ssl.keystore.location ssl.certificate.location ssl.keystore.certificate.chain ssl.certificate.pem", hidden, asMaterial, func(s *Settings) *certs.Material { return &of(s).Certificate }),
		field("ssl.key.location ssl.keystore.key ssl.key.pem", hidden, asMaterial, func(s *Settings) *certs.Material { return &of(s).Key }),
		field("ssl.truststore.password", hidden|exact, asSecret, func(s *Settings) *secret.Text { return &of(s).TrustPassword }),
		field("ssl.keystore.password", hidden|exact, asSecret, func(s *Settings) *secret.Text { return &of(s).StorePassword }),
		field("ssl.key.password", hidden|exact, asSecret, func(s *Settings) *secret.Text { return &of(s).KeyPassword }),
		field("ssl.server.name", 0, asText, func(s *Settings) *string { return &of(s).ServerName }),
		field("ssl.endpoint.identification.algorithm", emptyCounts, hostname, func(s *Settings) *bool { return &of(s).SkipHostname }),
		field("enable.ssl.certificate.verification", 0, asNot, func(s *Settings) *bool { return &of(s).SkipVerify }),
		{[]string{"ssl.enabled.protocols"}, 0, func(s *Settings, v value) error { return setVersions(of(s), v) }},
		check("ssl.protocol", asCeiling),
		{[]string{"ssl.cipher.suites"}, 0, func(s *Settings, v value) error { return setSuites(of(s), v) }},
		check("ssl.truststore.type", among("JKS", "PKCS12", "PEM")),
		check("ssl.keystore.type", among("JKS", "PKCS12", "PEM")),
	},
		refused("ssl.crl.location", "remove it, if going without a check for revoked certificates is acceptable"),
		refused("ssl.curves.list ssl.sigalgs.list", "remove it, if Go's choice of algorithms is acceptable"),
		refused("ssl.engine.factory.class ssl.engine.location ssl.engine.id ssl.provider ssl.providers security.providers", "remove it, and give keys as PEM, JKS or PKCS12"),
		skipped("ssl.keymanager.algorithm ssl.trustmanager.algorithm ssl.secure.random.implementation ssl.ca.certificate.stores"),
	)
	for _, r := range rows {
		for i := range r.names {
			r.names[i] = prefix + r.names[i]
		}
	}
	return rows
}

var tlsVersions = map[string]uint16{"TLSv1.2": tls.VersionTLS12, "TLSv1.3": tls.VersionTLS13}

func setVersions(t *certs.Settings, v value) error {
	var versions []uint16
	for _, name := range v.list() {
		if version, ok := tlsVersions[name]; ok {
			versions = append(versions, version)
		}
	}
	if len(versions) == 0 {
		return unhonoured("list TLSv1.2 or TLSv1.3")
	}
	t.MinVersion, t.MaxVersion = max(t.MinVersion, slices.Min(versions)), slices.Max(versions)
	return nil
}

// asCeiling accepts the versions that we speak. In Java this is only the
// newest that may be used, so it guards nothing.
func asCeiling(v value) (string, error) {
	if _, ok := tlsVersions[v.text]; !ok && v.text != "TLS" && v.text != "SSL" {
		return "", unhonoured("write TLSv1.2 or TLSv1.3")
	}
	return v.text, nil
}

func setSuites(t *certs.Settings, v value) error {
	names, modern := strings.FieldsFunc(v.text, func(r rune) bool { return strings.ContainsRune(",: ", r) }), false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(names, suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			modern = true
		default:
			t.CipherSuites = append(t.CipherSuites, suite.ID)
		}
	}
	switch {
	case len(t.CipherSuites) > 0:
	case modern:
		t.MinVersion = tls.VersionTLS13
	default:
		return unhonoured("list a secure suite by its standard name, such as TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384")
	}
	return nil
}
