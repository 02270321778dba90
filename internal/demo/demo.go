// Package demo runs the real producer, consumer and watcher through trouble on
// the simulated cluster, and counts what comes out.
package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/event"
	"ksteady/internal/metadata"
	"ksteady/internal/sandbox"
)

// Topic is the topic that the simulated cluster starts with.
const Topic = "orders"

const (
	partitions = 6
	// beats is how many pauses the script holds.
	beats = 14
	// catchUpWithin is how long the consumer has for the last records.
	catchUpWithin = 15 * time.Second
)

// Actor is who has something to report.
type Actor string

// The three clients of the demo.
const (
	Watcher  Actor = "watcher"
	Producer Actor = "producer"
	Consumer Actor = "consumer"
)

// Narrator is told what happens. Calls may overlap.
type Narrator struct {
	Step   func(title string)
	Events func(Actor, []event.Event)
}

// Start starts three simulated brokers that hold Topic. With a port above zero
// they listen on it and the two after it.
func Start(port int, beat time.Duration) (*sandbox.Cluster, error) {
	opts := sandbox.Options{ElectionDelay: beat * 3 / 2, CatchUp: beat / 2}
	if port > 0 {
		opts.Ports = []int{port, port + 1, port + 2}
	}
	cluster, err := sandbox.Start(opts)
	if err != nil {
		return nil, err
	}
	if err := cluster.CreateTopic(Topic, partitions, map[string]string{"min.insync.replicas": "2"}); err != nil {
		cluster.Close()
		return nil, err
	}
	return cluster, nil
}

// Run plays the demo in about the given time.
func Run(ctx context.Context, length time.Duration, narrator Narrator) (Totals, error) {
	beat := length / beats
	cluster, err := Start(0, beat)
	if err != nil {
		return Totals{}, err
	}
	defer cluster.Close()

	narrating, stopNarrating := context.WithCancel(ctx)
	var narrators sync.WaitGroup
	defer narrators.Wait()
	defer stopNarrating()
	clients := make(map[Actor]*client.Cluster)
	for _, actor := range []Actor{Watcher, Producer, Consumer} {
		events := new(event.Stream)
		// Only the watcher tells of the cluster, or all would be said thrice.
		own := events.Subscribe(func(e event.Event) bool { return actor == Watcher || len(e.Partitions) > 0 || e.Kind == event.Stalled })
		narrators.Go(func() { own.Each(narrating, func(events []event.Event) { narrator.Events(actor, events) }) })
		if clients[actor], err = connect(ctx, cluster, actor, beat, events); err != nil {
			return Totals{}, err
		}
		defer clients[actor].Close()
	}
	producer, err := produce.New(ctx, clients[Producer], produce.Options{Topic: Topic, FlushTimeout: 10 * time.Second})
	if err != nil {
		return Totals{}, err
	}
	consumer, err := consume.New(ctx, clients[Consumer], consume.Options{Topics: []string{Topic}, Group: consume.GroupOptions{Name: "billing"}})
	if err != nil {
		return Totals{}, err
	}

	count := newCounter()
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	produced, consumed := make(chan error, 1), make(chan error, 1)
	go func() { produced <- count.send(client.Signals{Stop: ctx, Abort: ctx}, producer) }()
	go func() { consumed <- consumer.Run(client.Signals{Stop: reading, Abort: ctx}, consume.Each(count.read)) }()

	err = play(ctx, script(cluster), beat, narrator.Step)
	close(count.stop)
	err = cmp.Or(err, <-produced)
	for deadline := time.After(catchUpWithin); err == nil && count.totals().Lost > 0; {
		select {
		case <-count.progress:
		case <-deadline:
			err = fmt.Errorf("%d records were lost", count.totals().Lost)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	stopReading()
	if readErr := <-consumed; !errors.Is(readErr, context.Canceled) {
		err = cmp.Or(err, readErr)
	}
	return count.totals(), cmp.Or(context.Cause(ctx), err)
}

// connect gives an actor a connection of its own, as a separate process would have.
func connect(ctx context.Context, cluster *sandbox.Cluster, actor Actor, beat time.Duration, events *event.Stream) (*client.Cluster, error) {
	cfg := client.Config{Seeds: cluster.Addrs(), ClientID: "ksteady-demo", MaxAge: beat / 2, RetryTimeout: time.Minute, Events: events}
	if actor == Watcher {
		cfg.MaxAge = beat / 5
	}
	return client.Connect(ctx, cfg, metadata.Scope{Topics: []string{Topic}})
}
