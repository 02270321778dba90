package archive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/archive/store"
	"ksteady/internal/record"
	"ksteady/internal/sandbox"
)

func TestMain(m *testing.M) {
	segmentBytes, maxEntries = 1, 3 // a segment for each batch
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

// watched is a store whose calls can be seen, and refused.
type watched struct {
	store.Store
	before func(verb, name string) error
}

func (w watched) Put(ctx context.Context, name string, data []byte) error {
	if err := w.before("put", name); err != nil {
		return err
	}
	return w.Store.Put(ctx, name, data)
}

func (w watched) Get(ctx context.Context, name string) ([]byte, error) {
	if err := w.before("get", name); err != nil {
		return nil, err
	}
	return w.Store.Get(ctx, name)
}

func (w watched) Delete(ctx context.Context, name string) error {
	if err := w.before("delete", name); err != nil {
		return err
	}
	return w.Store.Delete(ctx, name)
}

var errKilled = errors.New("killed")

// killedAfter returns a store that makes only so many more changes.
func killedAfter(s store.Store, changes int) store.Store {
	var mu sync.Mutex
	return watched{s, func(verb, _ string) error {
		mu.Lock()
		defer mu.Unlock()
		if verb != "get" {
			changes--
		}
		if changes < 0 {
			return errKilled
		}
		return nil
	}}
}

// rig is a simulated cluster with the topic t, of two partitions.
type rig struct {
	t       *testing.T
	sandbox *sandbox.Cluster
	cluster *client.Cluster
	kafka   *kgo.Client
	// written has the values of each partition.
	written map[int32][]string
}

func newRig(t *testing.T, configs map[string]string, opts ...kgo.Opt) *rig {
	t.Parallel()
	r := &rig{t: t, written: make(map[int32][]string)}
	var err error
	r.sandbox, err = sandbox.Start(sandbox.Options{})
	must(t, err)
	t.Cleanup(r.sandbox.Close)
	must(t, r.sandbox.CreateTopic("t", 2, configs))
	r.cluster, err = client.Connect(t.Context(), client.Config{Seeds: r.sandbox.Addrs(), MaxAge: time.Second, RetryTimeout: time.Minute, Events: new(event.Stream)}, metadata.Scope{Topics: []string{"t"}})
	must(t, err)
	t.Cleanup(r.cluster.Close)
	r.kafka, err = kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(r.sandbox.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ManualFlushing()}, opts...)...)
	must(t, err)
	t.Cleanup(r.kafka.Close)
	return r
}

// batch writes one, with a record for each timestamp. Its values end in that.
func (r *rig) batch(partition int32, times ...int64) {
	for _, millis := range times {
		value := fmt.Sprint(strings.Repeat("v", 100), len(r.written[partition]), "@", millis)
		r.written[partition] = append(r.written[partition], value)
		r.kafka.Produce(r.t.Context(), &kgo.Record{Topic: "t", Partition: partition, Key: []byte(value), Value: []byte(value), Timestamp: time.UnixMilli(millis)}, func(_ *kgo.Record, err error) {
			if err != nil {
				r.t.Error(err)
			}
		})
	}
	must(r.t, r.kafka.Flush(r.t.Context()))
}

func (r *rig) batches(n int) {
	for i := range n {
		r.batch(int32(i%2), time.Now().UnixMilli(), time.Now().UnixMilli())
	}
}

func (r *rig) folder() store.Store {
	s, err := store.Open(r.t.Context(), r.t.TempDir(), store.Retry{})
	must(r.t, err)
	return s
}

func (r *rig) signals() client.Signals {
	return client.Signals{Stop: r.t.Context(), Abort: r.t.Context()}
}

func (r *rig) backup(s store.Store, changes ...func(*Writer)) (pipe.Totals, error) {
	w := &Writer{Store: s, Cluster: r.cluster, Names: []string{"t"}, Takes: func(string) bool { return true }, Every: time.Hour, Warn: func(error) {}}
	for _, change := range changes {
		change(w)
	}
	p := &pipe.Pipe{Source: w.Source(consume.Options{}), Sink: w, Account: new(pipe.Account)}
	err := p.Run(r.signals())
	return p.Account.Totals(), err
}

func (r *rig) mustBackup(s store.Store, changes ...func(*Writer)) pipe.Totals {
	r.t.Helper()
	totals, err := r.backup(s, changes...)
	must(r.t, err)
	return totals
}

func (r *rig) open(s store.Store) *Archive {
	r.t.Helper()
	a, err := Open(r.t.Context(), s)
	must(r.t, err)
	return a
}

func (r *rig) selectAll(a *Archive) *Log {
	r.t.Helper()
	l, err := a.Select(r.t.Context(), Selection{Names: []string{"t"}, Warn: func(error) {}})
	must(r.t, err)
	return l
}

// read returns the values of each partition, and fails where any file is damaged.
func (r *rig) read(l *Log, opts consume.Options) map[int32][]string {
	r.t.Helper()
	reader, err := l.Open(r.t.Context(), opts)
	must(r.t, err)
	values := make(map[int32][]string)
	must(r.t, reader.Run(r.signals(), consume.Each(func(r *record.Record) error {
		values[r.Partition] = append(values[r.Partition], string(r.Value))
		return nil
	})))
	return values
}

func (r *rig) readAll(s store.Store) map[int32][]string {
	r.t.Helper()
	return r.read(r.selectAll(r.open(s)), consume.Options{})
}

// expectTidy checks that the archive is sound, and has no file that a check does not read.
func (r *rig) expectTidy(s store.Store) {
	r.t.Helper()
	var mu sync.Mutex
	read := make(map[string]bool)
	check := &Check{Takes: func(string) bool { return true }, Warn: func([]event.Gap) {}, Archive: r.open(watched{s, func(_, name string) error {
		mu.Lock()
		defer mu.Unlock()
		read[name] = true
		return nil
	}})}
	p := &pipe.Pipe{Source: check, Sink: check, Account: new(pipe.Account)}
	must(r.t, p.Run(r.signals()))
	equal(r.t, "damage", len(p.Account.Totals().Missing), 0)
	var stored []string
	must(r.t, s.List(r.t.Context(), ".", func(name string) error {
		stored = append(stored, name)
		return nil
	}))
	equal(r.t, "files", slices.Sorted(slices.Values(stored)), slices.Sorted(maps.Keys(read)))
}
