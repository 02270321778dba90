package client

import (
	"context"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ksteady/internal/hint"
)

// errNoBroker is the cause where something other than a broker listens.
var errNoBroker = errors.New("not a broker")

// mismatch finds out what listens at addr, and returns how that differs from
// what cfg expects, or nil where it cannot tell.
func (cfg Config) mismatch(ctx context.Context, addr string, cause error) error {
	ctx, cancel := context.WithTimeout(ctx, followUpTimeout)
	defer cancel()
	l := examine(ctx, addr, cfg.TLS)
	switch {
	case l.speaks == speaksKafka:
		return cfg.brokerMismatch(ctx, addr, l, cause)
	case cfg.TLS == nil && (l.speaks == speaksTLS || l.speaks == speaksNothing && offersTLS(ctx, addr)):
		return misconfigured(cause, "the listener needs TLS", "add --tls (security.protocol=SSL, or SASL_SSL with SASL)")
	case l.asksCertificate && l.speaks == speaksNothing:
		return cfg.hiddenListener(l, cause)
	case cfg.TLS != nil && !l.secured:
		if l = examine(ctx, addr, nil); l.speaks == speaksKafka && l.offers(kmsg.Metadata) {
			return misconfigured(cause, "the listener does not speak TLS",
				"name a TLS listener with "+brokersSetting+", or drop --tls (security.protocol=PLAINTEXT or SASL_PLAINTEXT)")
		}
	}
	return l.notBroker()
}

// notBroker returns what is listening in place of a broker, or nil.
func (l listener) notBroker() error {
	const fix = "name a broker's client port, often 9092, with " + brokersSetting
	switch {
	case l.speaks == speaksNothing, l.speaks == speaksTLS:
		return nil
	case l.speaks != speaksKafka:
		return misconfigured(errNoBroker, "not a Kafka port: it speaks "+string(l.speaks), fix)
	case !l.offers(kmsg.Metadata) && l.offers(kmsg.Vote):
		return misconfigured(errNoBroker, "not a broker's port: it is a KRaft controller's", fix)
	}
	return nil
}

// brokerMismatch explains why a listener that speaks Kafka dropped us.
func (cfg Config) brokerMismatch(ctx context.Context, addr string, l listener, cause error) error {
	if found := l.notBroker(); found != nil {
		return found
	}
	if len(l.mechanisms) == 0 || !hungUp(cause) {
		return nil
	}
	if cfg.SASL != nil {
		return hint.With(plainly(cause), "some brokers hang up on wrong credentials: %s", credentialsHint(cfg.SASL.Name()))
	}
	// Some servers list mechanisms without requiring one.
	if admitsStrangers(ctx, addr, cfg.TLS) {
		return nil
	}
	return misconfigured(cause, "the listener needs SASL, and offers "+strings.Join(l.mechanisms, ", "),
		"name one with --sasl, and log in with --user and --password-file (security.protocol="+cfg.saslProtocol()+", sasl.mechanism, sasl.jaas.config)")
}

// hiddenListener explains a listener that shows nothing of itself to a
// follow-up, which has no client certificate.
func (cfg Config) hiddenListener(l listener, cause error) error {
	switch {
	case !cfg.hasCertificate() && isAlert(l.err, certificateAlerts...):
		return cfg.clientCertificateFault(cause)
	case cfg.hasCertificate() && hungUp(cause):
		return hint.With(plainly(cause), "if this lasts, check --tls-cert (ssl.keystore.location), and whether the listener also needs --sasl (sasl.mechanism)")
	}
	return nil
}
