package stats

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"ksteady/internal/client/produce"
	"ksteady/internal/topology"
)

func near(got, want int64, share float64) bool {
	return math.Abs(float64(got-want)) <= share*float64(want)
}

func TestManyKeysAreEstimatedInFlatMemory(t *testing.T) {
	const distinct, limit, partitions = 200_000, 1 << 13, 6
	for _, splitEvery := range []int{0, 10} {
		k, place := newKeys(partitions, limit), produce.CRC32.Placer()
		s := topology.TopicStats{PartitionerFit: map[string]float64{}}
		add := func(key []byte, shift int32) {
			k.add(key, key, (place(key, partitions)+shift)%partitions)
			s.Records++
		}
		for i := range distinct {
			key := fmt.Append(nil, "k", i)
			if add(key, 0); splitEvery > 0 && i%splitEvery == 0 {
				add(key, 1)
			}
			if i%100 == 0 {
				add([]byte("always"), 0)
			}
			if i%50 == 0 && i >= distinct*3/4 {
				add([]byte("late"), 0)
			}
			if len(k.sample) > limit {
				t.Fatalf("%d keys are kept", len(k.sample))
			}
		}
		k.describe(&s, 10)
		if !near(s.DistinctKeys, distinct, 0.05) || !slices.Contains(s.Estimated, topology.DistinctKeys) {
			t.Errorf("%d distinct keys, and %v are estimates", s.DistinctKeys, s.Estimated)
		}
		if hot := s.TopKeys; len(hot) != 2 || *hot[0].Key != "always" || !near(hot[0].Count, 2000, 0.05) || *hot[1].Key != "late" || !near(hot[1].Count, 1000, 0.05) {
			t.Errorf("the hot keys are %+v", hot)
		}
		switch estimated := slices.Contains(s.Estimated, topology.SplitKeys); {
		case splitEvery == 0 && (s.Partitioner == nil || *s.Partitioner != "crc32" || s.SplitKeys != 0 || estimated),
			splitEvery > 0 && (s.Partitioner != nil || !near(s.SplitKeys, distinct/10, 0.15) || !estimated):
			t.Errorf("with one in %d split: %+v", splitEvery, s)
		}
	}
}

func TestOneStrayRecordOutsideTheSampleRulesAPartitionerOut(t *testing.T) {
	k, s := newKeys(3, 16), topology.TopicStats{Records: 5001, PartitionerFit: map[string]float64{}}
	for i := range 5000 {
		key := fmt.Append(nil, i)
		k.add(key, key, produce.Murmur2.Of(key, 3))
	}
	key := []byte("7")
	k.add(key, key, (produce.Murmur2.Of(key, 3)+1)%3)
	if k.describe(&s, 1); s.Partitioner != nil || !slices.Contains(s.Estimated, topology.SplitKeys) {
		t.Errorf("%+v", s)
	}
}

func TestQueuedKeysAreAllCounted(t *testing.T) {
	const each = chunkKeys + 1
	q, k, s := newKeyQueue(), newKeys(1, 10), topology.TopicStats{Records: 3 * each}
	for range each {
		q.add(k, []byte{}, nil, 0)
		q.add(k, []byte{0, 7}, []byte("7"), 0)
		q.add(k, []byte("a"), nil, 0)
	}
	q.settle()
	k.describe(&s, 10)
	var got string
	for _, c := range s.TopKeys {
		got += fmt.Sprintf("%q %d ", *c.Key, c.Count-each)
	}
	if got != `"" 0 "7" 0 "a" 0 ` {
		t.Error(got)
	}
}

func TestTimelineKeepsEveryCountAsItWidens(t *testing.T) {
	const now = 1767225600000
	var line timeline
	times := []int64{now, now + 7, now - 90_001, now + 86_400_000, 0, math.MaxInt64}
	for n, millis := range times {
		line.add(millis)
		line.add(-1)
		want := make([]int64, len(line.Counts))
		for _, earlier := range times[:n+1] {
			want[(earlier-line.Start)/line.Step]++
		}
		if !slices.Equal(line.Counts, want) || len(want) > maxSteps {
			t.Fatalf("after %d: %+v", millis, line)
		}
	}
}
