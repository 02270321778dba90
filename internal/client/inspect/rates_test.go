package inspect

import (
	"testing"
	"time"

	"ksteady/internal/topology"
)

func TestRateOfALog(t *testing.T) {
	type log struct {
		leader            int32
		start, end, bytes int64
	}
	for name, c := range map[string]struct {
		eachSecond []log
		want       topology.Rate
	}{
		"idle":                 {[]log{{1, 0, 5, 50}, {1, 0, 5, 50}}, topology.Rate{}},
		"growing":              {[]log{{1, 0, 0, 0}, {1, 0, 10, 100}, {1, 0, 40, 400}}, topology.Rate{Records: 20, Bytes: 200}},
		"retention":            {[]log{{1, 0, 0, 0}, {1, 0, 10, 100}, {1, 5, 20, 150}}, topology.Rate{Records: 10, Bytes: 100}},
		"compaction":           {[]log{{1, 0, 0, 0}, {1, 0, 10, 100}, {1, 0, 20, 30}}, topology.Rate{Records: 10, Bytes: 100}},
		"another leader":       {[]log{{1, 0, 0, 0}, {1, 0, 10, 100}, {2, 0, 20, 900}}, topology.Rate{Records: 10, Bytes: 100}},
		"a sample is missing":  {[]log{{1, 0, 0, 0}, {1, -1, -1, -1}, {1, 0, 20, 200}}, topology.Rate{Records: 10, Bytes: 100}},
		"created again":        {[]log{{1, 0, 99, 990}, {1, 0, 0, 0}, {1, 0, 10, 100}}, topology.Rate{Records: 10, Bytes: 100}},
		"sizes are kept back":  {[]log{{1, 0, 0, -1}, {1, 0, 10, -1}}, topology.Rate{Records: 10, Bytes: -1}},
		"it was measured once": {[]log{{1, 0, 5, 50}, {1, -1, -1, -1}}, topology.Rate{Records: -1, Bytes: -1}},
	} {
		var m meter
		for i, l := range c.eachSecond {
			m.add(topology.Holding{Leader: l.leader, Start: l.start, End: l.end, Bytes: l.bytes}, time.Unix(int64(i), 0))
		}
		if got := *m.rate(); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
