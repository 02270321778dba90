package cmd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"ksteady/internal/browse"
	"ksteady/internal/browse/view"
	"ksteady/internal/client"
	"ksteady/internal/client/consume"
	"ksteady/internal/client/produce"
	"ksteady/internal/metadata"
	"ksteady/internal/pipe/archive"
	"ksteady/internal/pipe/failed"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/pipe/topic"
	"ksteady/internal/record"
	"ksteady/internal/schema"
	"ksteady/internal/shell"
	"ksteady/internal/topology"
)

// browsing is the view.Store of a run of browse. It has a cluster, or else an archive.
type browsing struct {
	*app
	*browseOptions
	cluster *client.Cluster
	saved   *archive.Log
	log     topic.Log
	// registry is nil where none is named.
	registry *schema.Registry
}

func (s *browsing) connect(named metadata.Scope) (err error) {
	d, retry := &s.decoding, schema.Retry(s.retry().Do)
	if s.archive.location == "" {
		if s.cluster, err = s.app.connect(named); err != nil {
			return err
		}
		s.log, retry = topic.LogOf(s.cluster, nil), s.cluster.RetryService
		err = s.cluster.RequireTopics(s.signals.Stop, named.Topics)
	} else {
		if s.topic == "" {
			named = metadata.Everything()
		}
		if s.saved, err = s.openLog(&s.archive, named, time.Time{}); err == nil && d.fromArchive {
			d.registry, err = s.savedRegistry(s.saved, d.registry)
		}
		s.log = s.saved
	}
	if err == nil {
		s.registry, err = d.openRegistry(retry)
	}
	if err != nil {
		s.close()
	}
	return err
}

func (s *browsing) close() {
	if s.cluster != nil {
		s.cluster.Close()
	}
}

func (s *browsing) Name() string {
	if s.cluster == nil {
		return "the archive " + s.archive.location
	}
	return fmt.Sprintf("%s (cluster %s)", s.cluster.Config().Seeds[0], s.log.ClusterID())
}

func (s *browsing) Topics(ctx context.Context) ([]*topology.Topic, error) {
	if s.cluster == nil {
		return s.saved.Snapshot().Topics, nil
	}
	return s.cluster.AllTopics(ctx)
}

func (s *browsing) Open(name, text string) (view.Window, error) {
	args, err := searchArgs(text)
	if err != nil {
		return nil, err
	}
	search, err := s.parseSearch(args)
	if err != nil {
		return nil, err
	}
	d := &s.decoding
	w := &window{
		Window: browse.Window{Log: s.log, Options: search.consumer, Search: search.stages(), Doubt: search.doubt},
		args:   slices.Concat([]string{"ksteady", "consume", name, "-e", "-J"}, args), repeat: s.repeat,
	}
	w.Options.Topics, w.Options.OutOfRange = []string{name}, consume.ResetEarliest
	source := func(part *partFlags, hasType bool) schema.Source {
		if part.schema != nil || s.registry == nil || hasType {
			return schema.Source{Local: part.schema}
		}
		return schema.Source{Registry: s.registry, Optional: !d.which.includes(part)}
	}
	decode := &stage.Decode{
		Schemas: &schema.Decoder{Key: source(&d.key, d.types.Key.Converts()), Value: source(&d.value, d.types.Value.Converts()), AllowPartial: s.moving.waives(waiveUnknownFields)},
		Types:   d.types, Policy: stage.LeaveRaw, ExplainKey: !d.types.Key.Converts(), ExplainValue: !d.types.Value.Converts(),
	}
	w.DecodeWith(decode.Apply, s.registry != nil)
	return w, nil
}

func (s *browsing) Draft(r *record.Record) ([]byte, error) {
	if s.cluster == nil {
		return nil, errors.New("an archive cannot be written to")
	} else if err := s.cluster.Config().Writable("send a record"); err != nil {
		return nil, err
	}
	return browse.Draft(r)
}

func (s *browsing) Editor(ctx context.Context, draft []byte) view.Editor {
	return shell.NewEditor(ctx, draft, ".json")
}

func (s *browsing) Revise(ctx context.Context, original *record.Record, draft []byte) (record.Record, error) {
	return browse.Revise(ctx, schema.Encoder{Key: s.decoding.key.schema, Value: s.decoding.value.schema, Registry: s.registry}, original, draft)
}

func (s *browsing) Send(ctx context.Context, r record.Record) (int64, error) {
	p := s.connection.settings.Producer
	return browse.Send(client.Signals{Stop: ctx, Abort: s.signals.Abort}, topic.Target{
		Cluster:  s.cluster,
		Producer: produce.Options{Codec: produce.Codec(p.Codec), MaxBytes: int(p.MaxBytes), FlushTimeout: 10 * time.Second},
		Failed:   &failed.File{Fallback: io.Discard, OnError: s.console.Alert},
	}, r)
}

// window is a view.Window.
type window struct {
	browse.Window
	// The flag that decodes what has been decoded here goes between args and repeat.
	args, repeat []string
}

func (w *window) Command() string {
	var decode []string
	switch keys, values := w.Decoded(); {
	case keys && values:
		decode = []string{"--decode", string(decodeBoth)}
	case keys:
		decode = []string{"--decode", string(decodeKey)}
	case values:
		decode = []string{"--decode", string(decodeValue)}
	}
	return shellJoin(slices.Concat(w.args, decode, w.repeat))
}
