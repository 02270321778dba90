package config

import (
	"ksteady/internal/config/auth"
	"ksteady/internal/config/secret"
)

func saslRows() []row {
	return []row{
		field("sasl.mechanism sasl.mechanisms", 0, among(auth.Mechanisms...), func(s *Settings) *auth.Mechanism { return &s.SASL.Mechanism }),
		field("sasl.username", literal, asText, func(s *Settings) *string { return &s.SASL.User }),
		field("sasl.password", hidden|exact|literal, asSecret, func(s *Settings) *secret.Text { return &s.SASL.Password }),
		field("sasl.scram.tokenauth", 0, asBool, func(s *Settings) *bool { return &s.SASL.DelegationToken }),
		// expandLogin has replaced this one before any row is applied.
		{[]string{jaasKey}, hidden, func(*Settings, value) error { return nil }},
	}
}
