package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

// The alerts of RFC 8446 that a wrong setting causes. Any other may pass.
const (
	alertHandshakeFailure       tls.AlertError = 40
	alertBadCertificate         tls.AlertError = 42
	alertUnsupportedCertificate tls.AlertError = 43
	alertCertificateRevoked     tls.AlertError = 44
	alertCertificateExpired     tls.AlertError = 45
	alertCertificateUnknown     tls.AlertError = 46
	alertUnknownCA              tls.AlertError = 48
	alertProtocolVersion        tls.AlertError = 70
	alertInsufficientSecurity   tls.AlertError = 71
	alertUnrecognizedName       tls.AlertError = 112
	alertCertificateRequired    tls.AlertError = 116
)

var (
	certificateAlerts = []tls.AlertError{
		alertBadCertificate, alertUnsupportedCertificate, alertCertificateRevoked, alertCertificateExpired,
		alertCertificateUnknown, alertUnknownCA, alertCertificateRequired,
	}
	negotiationAlerts = []tls.AlertError{alertHandshakeFailure, alertProtocolVersion, alertInsufficientSecurity}
)

// isAlert reports whether the other side sent one of the alerts. The type that
// crypto/tls gives them is not exported, so they are known by their text.
func isAlert(err error, alerts ...tls.AlertError) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && slices.ContainsFunc(alerts, func(a tls.AlertError) bool { return a.Error() == op.Err.Error() })
}

// alertFault explains why the broker broke off the handshake, or returns nil.
func (cfg Config) alertFault(ctx context.Context, addr string, err error) error {
	switch {
	case isAlert(err, certificateAlerts...),
		// TLS 1.2 has no alert of its own for a missing certificate.
		isAlert(err, alertHandshakeFailure) && examine(ctx, addr, cfg.TLS).asksCertificate:
		return cfg.clientCertificateFault(err)
	case isAlert(err, negotiationAlerts...):
		return misconfigured(err, "the listener shares no TLS version or cipher with this client",
			"compare ssl.enabled.protocols and ssl.cipher.suites on both sides")
	case isAlert(err, alertUnrecognizedName):
		return misconfigured(err, "the listener does not serve this host name", "connect by a name that it serves, or give one with --tls-server-name")
	}
	return nil
}

func (cfg Config) hasCertificate() bool {
	return cfg.TLS != nil && (len(cfg.TLS.Certificates) > 0 || cfg.TLS.GetClientCertificate != nil)
}

func (cfg Config) clientCertificateFault(cause error) error {
	const setting = "--tls-cert and --tls-key (ssl.keystore.location, or ssl.certificate.location and ssl.key.location)"
	if !cfg.hasCertificate() {
		return misconfigured(cause, "the listener needs a client certificate", "give one with "+setting)
	}
	return misconfigured(cause, "the broker refuses the client certificate", "give one that is in date, from an authority that the broker trusts, with "+setting)
}

// certificateFault explains why we refused the broker's certificate, or
// returns nil. Names from the certificate are quoted, being a stranger's text.
func certificateFault(err error) error {
	const trust = "give the authority's certificate with --tls-ca (ssl.truststore.location or ssl.ca.location)"
	if unknown, ok := errors.AsType[x509.UnknownAuthorityError](err); ok && unknown.Cert != nil {
		return misconfigured(err, fmt.Sprintf("the broker's certificate is signed by an unknown authority, %q", unknown.Cert.Issuer), trust)
	}
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		return misconfigured(err, fmt.Sprintf("the broker's certificate is for %s, not %q", namesOf(wrong.Certificate), wrong.Host),
			"connect by a name that it holds, or give one with --tls-server-name; an empty ssl.endpoint.identification.algorithm skips this check")
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return misconfigured(err, outOfDate(invalid.Cert),
			"check this machine's clock, and renew the certificate in the broker's ssl.keystore.location; --tls-insecure (enable.ssl.certificate.verification=false) skips every check")
	}
	if other, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return misconfigured(err, "the broker's certificate cannot be verified: "+strings.TrimPrefix(other.Err.Error(), "x509: "), trust)
	}
	return nil
}

func namesOf(cert *x509.Certificate) string {
	const shown = 3
	var names []string
	for _, name := range cert.DNSNames {
		names = append(names, fmt.Sprintf("%q", name))
	}
	for _, ip := range cert.IPAddresses {
		names = append(names, fmt.Sprintf("%q", ip))
	}
	switch {
	case len(names) == 0:
		return "no host (it has no subject alternative name)"
	case len(names) > shown:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func outOfDate(cert *x509.Certificate) string {
	if time.Now().Before(cert.NotBefore) {
		return "the broker's certificate is not valid until " + cert.NotBefore.UTC().Format(time.RFC3339)
	}
	return "the broker's certificate expired at " + cert.NotAfter.UTC().Format(time.RFC3339)
}
