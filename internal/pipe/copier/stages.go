package copier

import (
	"cmp"
	"context"
	"errors"
	"slices"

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
	// Exec, where set, is given its sink and its stages. Encoder is for the documents that it prints.
	Exec    *command.Transform
	Encoder schema.Encoder
	// Each registry has no URLs where that side names none.
	SourceRegistry, TargetRegistry schema.Config
	// OtherCluster is true where the target is not reached by the source's settings.
	OtherCluster bool
	// KeepUntranslated copies a schema ID that cannot be translated as it is.
	KeepUntranslated bool
}

// Plan adds the stages to a pipe, and puts any command before its sink.
func (c *Copier) Plan(p *pipe.Pipe, s Steps) error {
	translate, err := c.translation(s)
	route := &stage.Route{Topic: c.Target.Topic, KeepPartition: !c.Repartition, Now: c.Restamp}
	written := translate
	if s.Decoded {
		written = slices.Concat([]pipe.Stage{stage.Undecode}, translate)
	}
	// A look at the source that follows the copy is no part of its account.
	sifter := &pipe.Pipe{Stages: slices.Concat(s.Choose, written), Account: p.Account}
	if c.Sift = sifter.Sift; !c.Comparing {
		sifter.Account = new(pipe.Account)
	}
	if p.Stages = append(p.Stages, s.Choose...); c.Consumer.Limit > 0 {
		p.Stages = append(p.Stages, stage.Limit(c.Consumer.Limit, p.Account))
	}
	if !c.Repartition {
		p.Stages = append(p.Stages, c.widen)
	}
	if s.Exec == nil {
		p.Stages = append(append(p.Stages, written...), route.Apply)
		return err
	}
	// What was decoded is encoded as on the source, and only then translated.
	if !s.Decoded {
		p.Stages, translate = append(p.Stages, translate...), nil
	}
	encode := stage.Encode(&s.Encoder, new(format.Converter))
	route.Replaces = c.Source.Topic
	s.Exec.Then = slices.Concat([]pipe.Stage{encode}, translate, []pipe.Stage{route.Apply, c.checkOthers()})
	s.Exec.Sink, p.Sink = p.Sink, s.Exec
	return err
}

// translation returns the stages for schema IDs, of which there are none where the sides share a registry.
func (c *Copier) translation(s Steps) (_ []pipe.Stage, err error) {
	from, to := s.SourceRegistry.URLs, s.TargetRegistry.URLs
	switch unnamed := len(from)+len(to) == 0; {
	case s.SourceRegistry.Shares(s.TargetRegistry), unnamed && (c.Comparing || !s.OtherCluster), s.KeepUntranslated && (len(from) == 0 || len(to) == 0):
		return nil, nil
	case len(from) == 0 || len(to) == 0:
		return []pipe.Stage{c.noticeIDs(!unnamed)}, nil
	}
	t := &schema.Translator{FromTopic: c.Source.Topic, ToTopic: c.Target.Topic, ReadOnly: c.Comparing || c.DryRun, KeepUntranslated: s.KeepUntranslated}
	var toErr error
	t.From, err = schema.NewRegistry(s.SourceRegistry, c.Source.Cluster.RetryService)
	t.To, toErr = schema.NewRegistry(s.TargetRegistry, c.Target.Cluster.RetryService)
	return []pipe.Stage{stage.Translate(t)}, cmp.Or(err, toErr)
}

// noticeIDs returns a stage that refuses the first record which seems to have a schema ID.
// Where no registry is named it only warns, since nothing says that it is more than binary data.
func (c *Copier) noticeIDs(named bool) pipe.Stage {
	const fix = "name the registries of both sides with {registry} and {to-registry}; the same URL twice says that they share one"
	told := false
	return stage.Each(func(_ context.Context, e *record.Entry) error {
		switch {
		case told || !schema.SeemsToHaveID(&e.Record):
		case named:
			return hint.With(errors.New(e.Place()+" seems to have a schema ID, and only one side names a registry"), fix+"; {waive} untranslated copies the bytes as they are")
		default:
			told = true
			c.Warn(hint.With(errors.New("the records seem to have schema IDs, which are not translated"), fix))
		}
		return nil
	})
}
