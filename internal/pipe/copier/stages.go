package copier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"ksteady/internal/client/consume"
	"ksteady/internal/format"
	"ksteady/internal/hint"
	"ksteady/internal/pipe"
	"ksteady/internal/pipe/command"
	"ksteady/internal/pipe/stage"
	"ksteady/internal/record"
	"ksteady/internal/schema"
)

// Steps are what a copy does to its records.
type Steps struct {
	// Choose are the stages that decode and filter. Decoded is true where any decodes.
	Choose  []pipe.Stage
	Decoded bool
	// Survey, where set, may refuse the source before anything is created.
	Survey func(pipe.Previewer) error
	// Transforms is true where one of them, or Exec, may change records.
	Transforms bool
	// Exec, where set, is given its sink and its stages. Encoder is for the documents that it prints.
	Exec    *command.Transform
	Encoder schema.Encoder
	// Each registry has no URLs where that side names none.
	SourceRegistry, TargetRegistry schema.Config
	// OtherCluster is true where the target is not reached by the source's settings.
	OtherCluster bool
	// KeepUntranslated copies a schema ID that cannot be translated as it is.
	KeepUntranslated bool

	// from and to are nil unless IDs are translated.
	from, to *schema.Registry
}

// planStages adds the stages to the pipe, and puts any command before its sink.
func (c *Copier) planStages() error {
	p, s := c.pipe, &c.steps
	translate, err := c.translation()
	written, route := translate, c.perTopic(func(t *copied) pipe.Stage { return t.route.Apply })
	if s.Decoded {
		written = slices.Concat([]pipe.Stage{stage.Undecode}, translate)
	}
	// A look at the source that follows the copy is no part of its account.
	if c.sifter = (&pipe.Pipe{Stages: slices.Concat(s.Choose, written), Account: p.Account}); !c.Comparing {
		c.sifter.Account = new(pipe.Account)
	}
	if codec := c.producer.Source; codec != nil {
		p.Stages = append(p.Stages, codec.See)
	}
	if p.Stages = append(p.Stages, s.Choose...); c.Consumer.Limit > 0 {
		p.Stages = append(p.Stages, stage.Limit(c.Consumer.Limit, p.Account))
	}
	if c.keepsPartitions() {
		p.Stages = append(p.Stages, c.widen)
	}
	if c.Mapping.Target == "" {
		p.Stages = append(p.Stages, stage.Each(c.sendHome))
	}
	if s.Exec == nil {
		p.Stages = append(append(p.Stages, written...), route)
		return err
	}
	// What was decoded is encoded as on the source, and only then translated.
	if !s.Decoded {
		p.Stages, translate = append(p.Stages, translate...), nil
	}
	encode := stage.Encode(&s.Encoder, new(format.Converter))
	s.Exec.Then = slices.Concat([]pipe.Stage{encode}, translate, []pipe.Stage{route, c.checkOthers()})
	s.Exec.Sink, p.Sink = p.Sink, s.Exec
	return err
}

// keepsPartitions reports whether each record goes to the partition of its number in its topic's target.
func (c *Copier) keepsPartitions() bool { return !c.Repartition && c.Mapping.Target != "" }

// equip gives a topic the stages that are its own.
func (c *Copier) equip(t *copied) {
	t.route = stage.Route{Topic: t.target, KeepPartition: !c.Repartition, Now: c.Restamp}
	if c.steps.Exec != nil {
		t.route.Replaces = t.source.Name
	}
	if s := &c.steps; s.from != nil {
		t.translate = stage.Translate(&schema.Translator{
			From: s.from, To: s.to, FromTopic: t.source.Name, ToTopic: t.target, ReadOnly: c.Comparing || c.producer.DryRun, KeepUntranslated: s.KeepUntranslated,
		})
	}
}

// perTopic returns a stage that runs one of the topic which a batch is from.
func (c *Copier) perTopic(which func(*copied) pipe.Stage) pipe.Stage {
	return func(ctx context.Context, b *record.Batch) error {
		if len(b.Entries) == 0 {
			return nil
		}
		return which(c.topicOf(b.Topic))(ctx, b)
	}
}

// sifted is the source as a Log of what the copy would write.
type sifted struct {
	Log
	copier *Copier
}

func (s sifted) Read(ctx context.Context, spans consume.Spans, visit func(*record.Batch) error) error {
	return s.Log.Read(ctx, spans, func(b *record.Batch) error {
		s.copier.pipe.Turn.Lock()
		defer s.copier.pipe.Turn.Unlock()
		err := s.copier.sifter.Sift(ctx, b)
		if s.copier.steps.Transforms {
			err = cmp.Or(stage.Each(s.keepPlace)(ctx, b), err, firstFailure(b))
		}
		return cmp.Or(visit(b), err)
	})
}

func (s sifted) keepPlace(_ context.Context, e *record.Entry) error {
	if e.Partition != e.From && !s.copier.Repartition {
		return fmt.Errorf("the filter takes %s/%d offset %d out of its partition, so the partitions cannot be compared", e.Topic, e.From, e.Line)
	}
	e.Partition = e.From
	return nil
}

// firstFailure keeps a record that a mask has failed on from counting as the same where the target has it unmasked.
func firstFailure(b *record.Batch) error {
	if i := slices.IndexFunc(b.Entries, func(e record.Entry) bool { return e.Outcome == record.Failed }); i >= 0 {
		return pipe.FaultOf(b.Origin, &b.Entries[i])
	}
	return nil
}

// translation returns the stages for schema IDs, of which there are none where the sides share a registry.
func (c *Copier) translation() (_ []pipe.Stage, err error) {
	s := &c.steps
	from, to := s.SourceRegistry.Named(), s.TargetRegistry.Named()
	switch unnamed := !from && !to; {
	case s.SourceRegistry.Shares(s.TargetRegistry), unnamed && (c.Comparing || !s.OtherCluster), s.KeepUntranslated && (!from || !to):
		return nil, nil
	case c.Archive != nil && !from && !s.OtherCluster: // the records go back to the registry that they came with
		return nil, nil
	case !from || !to:
		return []pipe.Stage{c.noticeIDs(!unnamed)}, nil
	case c.Mapping.Target == "":
		return nil, hint.With(errors.New("dead letters cannot be sent to their origin through two registries"), "copy them to a topic on the target's cluster first")
	}
	var toErr error
	s.from, err = schema.NewRegistry(s.SourceRegistry, cmp.Or(c.Source, c.Target).RetryService)
	s.to, toErr = schema.NewRegistry(s.TargetRegistry, c.Target.RetryService)
	return []pipe.Stage{c.perTopic(func(t *copied) pipe.Stage { return t.translate })}, cmp.Or(err, toErr)
}

// noticeIDs returns a stage that refuses the first record which seems to have a schema ID.
// Where no registry is named it only warns, since nothing says that it is more than binary data.
func (c *Copier) noticeIDs(named bool) pipe.Stage {
	fix := "name the registries of both sides with {registry} and {to-registry}; the same URL twice says that they share one"
	if c.Archive != nil {
		fix = "to translate them, both the backup and the restore need {registry}"
	}
	told := false
	return stage.Each(func(_ context.Context, e *record.Entry) error {
		switch {
		case told || !schema.SeemsToHaveID(&e.Record):
		case named:
			return hint.With(errors.New(e.Place()+" seems to have a schema ID, and only one side names a registry"), "%s", fix+"; {waive} untranslated copies the bytes as they are")
		default:
			told = true
			c.Warn(hint.With(errors.New("the records seem to have schema IDs, which are not translated"), "%s", fix))
		}
		return nil
	})
}
