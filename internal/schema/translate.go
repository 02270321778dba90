package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

// maxTranslated bounds the IDs that a Translator remembers. Binary data can look
// like any number of them.
const maxTranslated = 100_000

// unregistered stands for the ID that a schema would be given.
var unregistered = schemaID{number: math.MaxInt32}

// SeemsToHaveID is LooksFramed for either part of r, and for Apicurio's own headers too.
func SeemsToHaveID(r *record.Record) bool {
	key, value := LooksFramed(r)
	return key || value || slices.ContainsFunc(r.Headers, func(h record.Header) bool {
		return strings.HasPrefix(h.Key, "apicurio.") && (strings.HasSuffix(h.Key, ".contentId") || strings.HasSuffix(h.Key, ".globalId"))
	})
}

// Translator replaces the schema IDs of one registry with those of another.
type Translator struct {
	From, To *Registry
	// FromTopic and ToTopic give the subjects of a schema that is named after its topic.
	FromTopic, ToTopic string
	// ReadOnly registers nothing. A schema that To lacks gets an ID that no record has.
	ReadOnly bool
	// KeepUntranslated leaves an ID that cannot be translated as it is. Otherwise that is
	// an error, since in To the ID may name another schema.
	KeepUntranslated bool

	ids map[scopedID]schemaID
}

// Translate changes the IDs of r's key and value. It registers their schemas, and those
// that they refer to, where To lacks them. It may write to the bytes of the key and the
// value, and never to those of a header.
func (t *Translator) Translate(ctx context.Context, r *record.Record) error {
	if err := t.part(ctx, r, keyPart, &r.Key); err != nil {
		return err
	}
	return t.part(ctx, r, valuePart, &r.Value)
}

func (t *Translator) part(ctx context.Context, r *record.Record, p part, frame *[]byte) (err error) {
	header := p.frameHeader(r)
	if header >= 0 {
		r.Headers = slices.Clone(r.Headers)
		frame = &r.Headers[header].Value
		*frame = slices.Clone(*frame)
	} else if _, ok := t.From.apicurioID(r, p); ok {
		return t.untranslated(r, "has its schema ID in Apicurio's own headers, which cannot be translated", "")
	}
	id, rest := cutID(*frame)
	// No serializer puts a GUID in front, and much binary data looks as if one had.
	if id == (schemaID{}) || id.number == 0 && header < 0 {
		return nil
	}
	from := id.in(t.FromTopic, p)
	to, known := t.ids[from]
	if !known {
		if to, err = t.translate(ctx, from); err != nil {
			return fmt.Errorf("cannot translate schema %s: %w", id, err)
		}
		if t.ids == nil || len(t.ids) == maxTranslated {
			t.ids = make(map[scopedID]schemaID)
		}
		t.ids[from] = to
	}
	if to == (schemaID{}) {
		if header < 0 && !id.likely(rest) {
			return nil
		}
		return t.untranslated(r, fmt.Sprintf("seems to name schema %s in its %s, which the source's registry lacks", id, p), "check that {registry} is the one that its writer used; ")
	}
	// The new ID is never the longer one.
	*frame = append(to.append((*frame)[:0]), rest...)
	return nil
}

func (t *Translator) untranslated(r *record.Record, why, check string) error {
	if t.KeepUntranslated {
		return nil
	}
	return hint.With(fmt.Errorf("%s %s", r.Place(), why), "%s{waive} untranslated copies such bytes as they are", check)
}

// translate returns the zero schemaID where From has no such schema.
func (t *Translator) translate(ctx context.Context, id scopedID) (schemaID, error) {
	s, err := t.From.fetchByID(ctx, id)
	if err != nil && !unavailable(err) {
		return schemaID{}, nil
	} else if err != nil {
		return schemaID{}, err
	}
	d, err := t.define(ctx, s, 0)
	if err != nil {
		return schemaID{}, err
	}
	absent := t.To.register
	if t.ReadOnly {
		absent = func(context.Context, string, sr.Schema) error { return errNotRegistered }
	}
	found, err := t.To.place(ctx, t.subject(ctx, id), d, absent)
	switch {
	case errors.Is(err, errNotRegistered):
		return unregistered, nil
	case err != nil:
		return schemaID{}, err
	}
	number, err := numberOf(found)
	if id.number == 0 { // a registry that has no GUIDs gives a number
		return cmp.Or(parseGUID(found.GUID), number), err
	}
	return number, err
}

// subject returns the subject in To. A schema that is named after its record keeps its
// subject, but not its context, in which the readers of ToTopic would not look.
func (t *Translator) subject(ctx context.Context, id scopedID) string {
	uses := t.From.uses(ctx, id)
	ofTopic := func(use sr.SubjectVersion) bool {
		return strings.HasSuffix(use.Subject, "-key") || strings.HasSuffix(use.Subject, "-value")
	}
	if len(uses) == 0 || slices.ContainsFunc(uses, ofTopic) {
		return id.part.subject(t.ToTopic)
	}
	subject := strings.TrimPrefix(uses[0].Subject, contextOf(uses[0].Subject))
	if name, ok := strings.CutPrefix(subject, t.FromTopic+"-"); ok {
		return t.ToTopic + "-" + name
	}
	return subject
}

// define fetches what s refers to. A reference keeps its subject, and may have another
// version in To.
func (t *Translator) define(ctx context.Context, s sr.SubjectSchema, depth int) (*definition, error) {
	if depth > maxDepth {
		return nil, errCircular
	}
	d := &definition{Schema: s.Schema}
	for _, ref := range s.References {
		found, err := t.From.version(ctx, inContextOf(s.Subject, ref.Subject), ref.Version)
		if err != nil {
			return nil, err
		}
		referred, err := t.define(ctx, found, depth+1)
		if err != nil {
			return nil, err
		}
		d.refs = append(d.refs, reference{ref.Name, ref.Subject, referred})
	}
	return d, nil
}
