package copier

import (
	"maps"
	"testing"
)

func TestOverrides(t *testing.T) {
	const unlimited = "9223372036854775807"
	source := settings{minISR: "2", unclean: "false"}
	for name, c := range map[string]struct{ defaults, want settings }{
		"as lenient and as safe": {settings{minISR: "3", unclean: "false", timestampType: "CreateTime", maxAhead: unlimited, maxBehind: unlimited}, settings{}},
		"stricter and less safe": {
			settings{minISR: "1", unclean: "true", timestampType: "LogAppendTime", maxAhead: "3600000", maxBehind: "1000"},
			settings{minISR: "2", unclean: "false", timestampType: "CreateTime", maxAhead: "7200000", maxBehind: unlimited},
		},
		"before Kafka 3.6": {settings{minISR: "2", maxApart: "1000"}, settings{maxApart: unlimited}},
		"not known":        {nil, settings{minISR: "2", maxAhead: "7200000"}},
	} {
		if got := overrides(source, c.defaults, 7200000); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestDivide(t *testing.T) {
	copied := settings{"retention.ms": "-1", "cleanup.policy": "delete", "segment.ms": "1", "flush.ms": "1", unclean: "true"}
	needed, optional := divide(copied, settings{"retention.ms": "5", "cleanup.policy": "delete"}, settings{"flush.ms": "2"})
	if !maps.Equal(needed, settings{"retention.ms": "-1", "flush.ms": "2"}) || !maps.Equal(optional, settings{"cleanup.policy": "delete", "segment.ms": "1", unclean: "true"}) {
		t.Errorf("needed %v, optional %v", needed, optional)
	}
}
