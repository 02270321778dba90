package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/sasl"

	"ksteady/internal/hint"
)

// Protocol is a security.protocol.
type Protocol struct{ TLS, SASL bool }

var protocols = map[string]Protocol{
	"PLAINTEXT": {}, "SSL": {TLS: true}, "SASL_PLAINTEXT": {SASL: true}, "SASL_SSL": {TLS: true, SASL: true},
}

// Switches is what flags say of the protocol. They override properties.
type Switches struct {
	// TLS is nil where no flag speaks of it.
	TLS  *bool
	SASL bool
	// InheritedFile is true where no flag names the file.
	InheritedFile bool
}

// Security is what a connection needs. A nil field is not in use.
type Security struct {
	TLS  *tls.Config
	SASL sasl.Mechanism
}

// Secure settles the protocol, and reads the files that it needs.
func (s *Settings) Secure(flags Switches) (sec Security, err error) {
	if s.Protocol, err = s.settleProtocol(flags); err != nil {
		return sec, err
	}
	if s.Protocol.TLS {
		if sec.TLS, err = s.TLS.Build(); err != nil {
			return sec, err
		}
	}
	if s.Protocol.SASL {
		if err := s.settleLogin(); err != nil {
			return sec, err
		}
		if err := s.checkLoginStaysHome(flags.InheritedFile); err != nil {
			return sec, err
		}
		if sec.SASL, err = s.SASL.Build(); err != nil {
			return sec, s.blameSASL(err)
		}
	}
	s.Notes = append(s.Notes, s.summary())
	return sec, nil
}

// blameSASL points at whatever asked for authentication.
func (s *Settings) blameSASL(err error) error {
	if p := cmp.Or(s.winner("sasl.mechanism"), s.winner("security.protocol")); p.Layer != 0 && p.Layer != FlagLayer {
		return p.blame(err)
	}
	return err
}

func (s *Settings) settleProtocol(flags Switches) (Protocol, error) {
	protocol, stated, brokers := s.Protocol, s.winner("security.protocol"), s.winner("bootstrap.servers")
	pasted, hasScheme := s.Brokers.protocol()
	contradiction := func(other string) error {
		return hint.With(fmt.Errorf("%s says %s://, but %s says otherwise about TLS", brokers, s.Brokers.Scheme, other), "make them agree, or take the scheme off the address")
	}
	if hasScheme {
		earlier, later := protocol, pasted
		if stated.Layer > brokers.Layer {
			earlier, later = later, earlier
		} else if stated.Layer == brokers.Layer {
			later.SASL = later.SASL || earlier.SASL
		}
		switch {
		case flags.TLS != nil && *flags.TLS != pasted.TLS && (pasted.TLS || brokers.Layer == FlagLayer):
			return protocol, contradiction("a flag")
		case flags.TLS == nil && earlier.TLS != later.TLS && (earlier.TLS || stated.Layer == brokers.Layer):
			return protocol, contradiction(stated.String())
		}
		protocol = later
	}
	if !hasScheme && stated.Layer == 0 {
		protocol = Protocol{TLS: s.TLS.Wanted(), SASL: s.mechanism() != "" || s.SASL.User != "" || flags.SASL}
		switch {
		case protocol.TLS || flags.TLS != nil:
		case protocol.SASL && s.winner("sasl.mechanism").Layer != FlagLayer:
			return protocol, hint.With(errors.New("SASL is configured, but security.protocol is not"), "set it to SASL_SSL ({tls}), or to SASL_PLAINTEXT ({tls}=false) to authenticate without encryption")
		default:
			return protocol, s.checkForeignSecurity()
		}
	}
	if flags.TLS != nil {
		protocol.TLS = *flags.TLS
	}
	protocol.SASL = protocol.SASL || flags.SASL
	return protocol, nil
}

func (s *Settings) summary() string {
	transport := "TLS"
	switch {
	case !s.Protocol.TLS && s.TLS.Wanted():
		transport = "no TLS (so the ssl properties are unused)"
	case !s.Protocol.TLS:
		transport = "no TLS"
	case s.TLS.SkipVerify:
		transport = "TLS with no verification"
	case s.TLS.SkipHostname:
		transport = "TLS with no check of the host name"
	}
	if !s.Protocol.SASL {
		return "connecting with " + transport + " and no SASL"
	}
	return fmt.Sprintf("connecting with %s and SASL %s", transport, s.SASL.Mechanism)
}
