package schema

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"github.com/twmb/franz-go/pkg/sr"

	"ksteady/internal/hint"
)

const (
	// The cache holds up to maxCached pairs of ID and subject, whose schemas' text is within maxCachedText.
	maxCached     = 10_000
	maxCachedText = 64 << 20
	// unknownFor is how long an ID stays unusable before it is asked for again.
	unknownFor = 30 * time.Second
)

// Registry is the client of a Schema Registry. It is not safe for concurrent use.
type Registry struct {
	servers *servers
	retry   Retry

	cache      *simplelru.LRU[scopedID, cached]
	cachedText int
}

type cached struct {
	schema *Schema
	size   int
	err    error
	until  time.Time // when err lapses
}

// Retry calls try until it succeeds or its error is not retriable, or gives up.
// What completes "cannot ...", and its error says so.
type Retry func(ctx context.Context, what string, retriable func(error) bool, try func(context.Context) error) error

// NewRegistry returns a client that has not connected yet.
func NewRegistry(cfg Config, retry Retry) (*Registry, error) {
	servers, err := newServers(cfg)
	if err != nil {
		return nil, err
	}
	r := &Registry{servers: servers, retry: retry}
	r.cache, err = simplelru.NewLRU(maxCached, func(_ scopedID, gone cached) { r.cachedText -= gone.size })
	return r, err
}

// An UnavailableError says that the registry gave no answer about a schema. It
// is never the fault of a record.
type UnavailableError struct{ error }

func (e UnavailableError) Unwrap() error { return e.error }

func unavailable(err error) bool { return is[UnavailableError](err) }

// A scopedID is an ID with the place where it is used. The registry tells from the
// subject of that place which context the ID belongs to.
type scopedID struct {
	schemaID
	topic string // empty where it is not known
	part  part
	// global says that the number is a global ID of Apicurio's.
	global bool
}

func (id schemaID) in(topic string, p part) scopedID {
	return scopedID{schemaID: id, topic: topic, part: p}
}

// Lookup returns the schema that ref names, for the "key" or "value" of topic.
func (r *Registry) Lookup(ctx context.Context, ref Ref, topic, keyOrValue string) (*Schema, error) {
	if ref.ID != 0 {
		return r.byID(ctx, schemaID{number: ref.ID}.in(topic, part(keyOrValue)))
	}
	found, err := r.version(ctx, ref.Subject, ref.Version)
	if err != nil {
		return nil, err
	}
	id, err := numberOf(found)
	if err != nil {
		return nil, err
	}
	c := r.admit(ctx, id, found)
	// In a context, the ID alone could be taken for another's.
	if c.err == nil && contextOf(found.Subject) != "" && found.Version > 0 {
		c.schema.ref = Ref{Subject: found.Subject, Version: found.Version}
	}
	return c.schema, c.err
}

func numberOf(found sr.SubjectSchema) (schemaID, error) {
	// The ID 0 would pass for a local schema, whose records have no frame.
	if found.ID <= 0 || found.ID > math.MaxInt32 {
		return schemaID{}, lacking("subject "+strconv.Quote(found.Subject), "schema ID")
	}
	return schemaID{number: int32(found.ID)}, nil
}

func (r *Registry) byID(ctx context.Context, id scopedID) (*Schema, error) {
	if c, ok := r.cache.Get(id); ok && (c.err == nil || time.Now().Before(c.until)) {
		return c.schema, c.err
	}
	var found sr.SubjectSchema
	var err error
	own := id.schemaID
	if id.global && r.servers.cfg.Saved != nil {
		return nil, hint.With(errors.New("an archive has no schemas by Apicurio's global IDs"), "name the registry with {registry}")
	}
	if id.global {
		found, err = r.fetchByGlobalID(ctx, id.number)
		own.number = int32(found.ID)
	} else {
		found, err = r.fetchByID(ctx, id)
	}
	if err != nil {
		return r.remember(id, cached{err: err})
	}
	return r.remember(id, r.admit(ctx, own, found))
}

// fetchByID returns a schema with its subject, where that is needed to find its references.
func (r *Registry) fetchByID(ctx context.Context, id scopedID) (sr.SubjectSchema, error) {
	what := "schema " + id.String()
	if saved := r.servers.cfg.Saved; saved != nil {
		return first(saved.withID(id), what)
	}
	found, err := fetch(ctx, r, what, func(ctx context.Context, c *sr.Client) (found sr.SubjectSchema, err error) {
		if id.number == 0 {
			return schemaByGUID(ctx, c, id.String())
		}
		// The library's own method drops the subject from the answer.
		path := "/schemas/ids/" + id.String()
		err = c.Do(id.scope(ctx), http.MethodGet, path, nil, &found)
		// Confluent's registry falls back to its default context by itself. Others do not.
		if id.topic != "" && isNotFound(err) {
			err = c.Do(ctx, http.MethodGet, path, nil, &found)
		}
		return found, err
	})
	switch {
	case err == nil && found.Schema.Schema == "":
		err = lacking(what, "schema")
	case err == nil && found.Subject == "" && len(found.References) > 0:
		if uses := r.uses(ctx, id); len(uses) > 0 {
			found.Subject = uses[0].Subject
		}
	}
	return found, err
}

func schemaByGUID(ctx context.Context, c *sr.Client, guid string) (sr.SubjectSchema, error) {
	found, err := c.SchemaByGUID(ctx, guid)
	if isNotFound(err) { // a registry that has no GUIDs has no such path
		err = &fault{errNotFound, true}
	}
	return found, err
}

func (id scopedID) scope(ctx context.Context) context.Context {
	if id.topic == "" {
		return ctx
	}
	return sr.WithParams(ctx, sr.Subject(id.part.subject(id.topic)))
}

// uses returns the subjects that have a schema. Not every registry tells.
func (r *Registry) uses(ctx context.Context, id scopedID) (uses []sr.SubjectVersion) {
	if saved := r.servers.cfg.Saved; saved != nil {
		for _, s := range saved.withID(id) {
			uses = append(uses, sr.SubjectVersion{Subject: s.Subject, Version: s.Version})
		}
		return uses
	}
	uses, _ = fetch(ctx, r, "the subjects of schema "+id.String(), func(ctx context.Context, c *sr.Client) ([]sr.SubjectVersion, error) {
		if id.number != 0 {
			return c.SchemaVersionsByID(id.scope(ctx), int(id.number))
		}
		numbers, err := c.SchemaIDsByGUID(ctx, id.String())
		if err != nil || len(numbers) == 0 {
			return nil, err
		}
		return c.SchemaVersionsByID(sr.WithParams(ctx, sr.Subject(":"+numbers[0].Context+":")), numbers[0].ID)
	})
	return uses
}

func (r *Registry) version(ctx context.Context, subject string, version int) (sr.SubjectSchema, error) {
	what := "subject " + strconv.Quote(subject)
	if version != Latest {
		// A deleted version is still that of its records, and of its referrers.
		what, ctx = fmt.Sprintf("version %d of %s", version, what), sr.WithParams(ctx, sr.ShowDeleted)
	}
	if saved := r.servers.cfg.Saved; saved != nil {
		return first(saved.withVersion(subject, version), what)
	}
	found, err := fetch(ctx, r, what, func(ctx context.Context, c *sr.Client) (sr.SubjectSchema, error) {
		return c.SchemaByVersion(ctx, subject, version)
	})
	if err == nil && found.Schema.Schema == "" {
		err = lacking(what, "schema")
	}
	return withSubject(found, subject), err
}

// withSubject returns an answer about subject under the name that tells its context.
func withSubject(found sr.SubjectSchema, subject string) sr.SubjectSchema {
	if contextOf(found.Subject) == "" {
		found.Subject = subject
	}
	return found
}

// lacking is the error of an answer about what that has a part missing.
func lacking(what, part string) error {
	return UnavailableError{lasting(fmt.Sprintf("the registry's answer for %s holds no %s", what, part), addressHint)}
}

// fetch makes one request, for as long as it takes.
func fetch[T any](ctx context.Context, r *Registry, what string, get func(context.Context, *sr.Client) (T, error)) (T, error) {
	var none T
	found := make(chan T, 1)
	err := r.retry(ctx, "fetch "+what, retriable, func(ctx context.Context) error {
		return r.servers.ask(ctx, func(ctx context.Context, c *sr.Client) error {
			answer, err := get(ctx, c)
			if err == nil {
				found <- answer
			}
			return err
		})
	})
	switch {
	case err == nil:
		return <-found, nil
	case errors.Is(err, errNotFound):
		return none, hint.With(errors.New("the registry has no "+what), "check that {registry} names the registry of this topic")
	}
	return none, UnavailableError{err}
}

// admit fetches the references of a schema, and compiles it.
func (r *Registry) admit(ctx context.Context, id schemaID, found sr.SubjectSchema) cached {
	s := &Schema{id: id, ref: Ref{ID: id.number}}
	if id.number == 0 {
		s.guid = id.String()
	}
	refs := references{registry: r, size: len(found.Schema.Schema)}
	err := refs.gather(ctx, found)
	if err == nil {
		s.codec, err = compile(found.Schema, refs.sources)
	}
	switch {
	case unavailable(err):
		return cached{err: err}
	case err != nil:
		return cached{err: fmt.Errorf("cannot use %s: %w", s, err)}
	}
	return cached{schema: s, size: refs.size}
}

func (r *Registry) remember(id scopedID, c cached) (*Schema, error) {
	if !unavailable(c.err) {
		c.until = time.Now().Add(unknownFor)
		r.cache.Remove(id)
		r.cache.Add(id, c)
		for r.cachedText += c.size; r.cachedText > maxCachedText; {
			r.cache.RemoveOldest()
		}
	}
	return c.schema, c.err
}
