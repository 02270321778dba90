package cmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/job"
	"ksteady/internal/pipeline"
	"ksteady/internal/record"
	"ksteady/internal/render"
	"ksteady/internal/render/metrics"
	"ksteady/internal/search"
	"ksteady/internal/stream"
)

// consumeRun is one run of consume.
type consumeRun struct {
	*app
	opts     *consumeOptions
	cluster  *client.Cluster
	signals  client.Signals
	selector *pipeline.Selector
}

func (a *app) consume(o *consumeOptions) error {
	a.carryRecords()
	cluster, err := a.connect(o.scope)
	if err != nil {
		return err
	}
	defer cluster.Close()
	if o.regex && len(cluster.Snapshot().Topics) == 0 {
		if o.consumer.End.Kind != consume.Unset || o.tail > 0 || o.latest {
			return noMatch("topic")
		}
		a.console.Warn(noMatch("topic"))
	}
	r := &consumeRun{app: a, opts: o, cluster: cluster, signals: a.signals, selector: &pipeline.Selector{Filter: o.filter}}
	if o.appendTo == "" {
		var cancel context.CancelFunc
		r.signals.Stop, cancel = stream.WhileRead(a.signals.Stop, a.stdout)
		defer cancel()
	}
	if err := a.decodeWith(r.signals.Stop, o, cluster, r.selector); err != nil {
		return err
	}
	switch {
	case o.appendTo != "":
		err = r.append()
	case o.exec != "":
		err = r.exec()
	case stream.IsFile(a.stdout):
		err = r.into(pipeline.NewFileOutput(stream.NewWriter(r.signals.Stop, a.stdout)))
	default:
		err = r.into(pipeline.NewOutput(stream.NewWriter(r.signals.Stop, a.stdout)))
	}
	a.warnOfFilter(&r.selector.Filter, r.selector.Untested)
	return o.decoding.conclude(err)
}

func (r *consumeRun) exec() error {
	output, conclude, err := r.execOutput(r.signals, r.opts, r.cluster)
	if err != nil {
		return err
	}
	return conclude(r.into(output))
}

func (r *consumeRun) append() error {
	o := r.opts
	// A misspelt topic must not leave an empty file behind.
	if err := r.cluster.RequireTopics(r.signals.Stop, o.consumer.Topics); err != nil {
		return err
	}
	source := job.AppendSource{Cluster: r.cluster.Snapshot().ClusterID, Topics: o.topics, Regex: o.regex, Partitions: o.consumer.Partitions, Format: shellJoin(o.formatFlags)}
	file, err := job.OpenAppender(o.appendTo, source, &r.events)
	if err != nil {
		return err
	}
	output := pipeline.NewFileOutput(file)
	o.consumer.Resume = file.Resume(output.Records)
	if err = r.into(output); errors.Is(err, consume.ErrRecreated) {
		err = file.StartOver(err)
	}
	// A position that was not saved matters more than a signal.
	return cmp.Or(file.Close(), err)
}

// into reads what the flags ask for into the output.
func (r *consumeRun) into(output *pipeline.Output) error {
	o := r.opts
	output.Selector, output.Format = r.selector, o.format
	switch {
	case o.tail > 0:
		return r.tail(output)
	case o.latest:
		var latest search.Latest
		err := r.shown(latest.Progress, func() error { return latest.Run(r.signals, r.cluster, o.consumer, output) })
		if latest.Keyless > 0 {
			r.console.Warn(fmt.Errorf("--latest passed over %s without a key", render.Count(latest.Keyless, "record")))
		}
		return err
	}
	consumer, err := consume.New(r.signals.Stop, r.cluster, o.consumer)
	if err != nil {
		return err
	}
	if !r.showsProgress() {
		go r.noteCaughtUp(r.signals.Stop, consumer)
	}
	return r.shown(consumer.Progress, func() error { return consumer.Run(r.signals, output) })
}

func (r *consumeRun) tail(output *pipeline.Output) error {
	// Without a filter, only the records that are printed need decoding.
	keep := func(*record.Record) (bool, error) { return true, nil }
	if !r.selector.Filter.Empty() {
		keep, output.Selector = r.selector.Select, nil
	}
	var found atomic.Pointer[consume.Progress]
	found.Store(new(consume.Progress))
	return r.shown(func() consume.Progress { return *found.Load() }, func() error {
		records, err := search.Tail(r.signals, r.cluster, r.opts.consumer, int(r.opts.tail), keep)
		printed := consume.Progress{Records: int64(len(records))}
		for i := 0; i < len(records) && err == nil; i++ {
			var full bool
			if _, full, err = output.Write(&records[i]); full && err == nil {
				err = output.Flush()
			}
			printed.Bytes += int64(len(records[i].Key) + len(records[i].Value))
		}
		r.selector.Settle()
		if found.Store(&printed); err != nil {
			return err
		}
		return output.Flush()
	})
}

// showsProgress is false where a progress line would run into records that share the
// screen with it, or into those that a pipe's reader prints there.
func (r *consumeRun) showsProgress() bool {
	return r.opts.appendTo != "" || r.opts.prints() && !render.IsTerminal(r.stdout) && !stream.IsPipe(r.stdout)
}

// shown runs work, and shows how far it has come.
func (r *consumeRun) shown(current func() consume.Progress, work func() error) error {
	r.metrics.Records(metrics.Printed, func() int64 { return current().Records })
	return r.timed("read", r.showsProgress(), func() render.Progress {
		p := current()
		shown := render.Progress{Records: p.Records, Bytes: p.Bytes, Done: p.Done, Total: p.Total, Scanned: r.selector.Scanned()}
		if p.CaughtUp {
			shown.Remark = caughtUp
		}
		return shown
	}, work)
}

const caughtUp = "caught up; waiting for more (Ctrl-C ends)"

// noteCaughtUp says once that the silence is the topic's, not ours.
func (a *app) noteCaughtUp(ctx context.Context, consumer *consume.Consumer) {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			if p := consumer.Progress(); p.CaughtUp && p.Total == 0 {
				a.console.Note(caughtUp)
				return
			}
		}
	}
}
