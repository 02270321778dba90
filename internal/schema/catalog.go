package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/sync/errgroup"

	"ksteady/internal/hint"
)

// Catalog is versions of subjects, as a registry gives them. Its JSON is stored in archives.
type Catalog []sr.SubjectSchema

// With returns the versions of both, in order. It refuses an ID that names two schemas.
func (c Catalog) With(other Catalog) (Catalog, error) {
	order := func(a, b sr.SubjectSchema) int {
		return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version), cmp.Compare(a.ID, b.ID))
	}
	all, texts := append(append(Catalog{}, c...), other...), make(map[string]string)
	for _, s := range all {
		id, text := contextOf(s.Subject)+strconv.Itoa(s.ID), strings.Join(strings.Fields(s.Schema.Schema), "") // some keep each subject's layout
		if texts[id] = cmp.Or(texts[id], text); texts[id] != text {
			return nil, hint.With(fmt.Errorf("the ID %s names another schema than the one that was saved", id), "check {registry}; the records of another registry need an archive of their own")
		}
	}
	slices.SortFunc(all, order)
	return slices.CompactFunc(all, func(a, b sr.SubjectSchema) bool { return order(a, b) == 0 }), nil
}

func (c Catalog) where(wanted func(*sr.SubjectSchema) bool) (found Catalog) {
	for i := range c {
		if wanted(&c[i]) {
			found = append(found, c[i])
		}
	}
	return found
}

// withID looks as a registry does: in the context that has the subject of the place, or else in the default one.
func (c Catalog) withID(id scopedID) Catalog {
	found := c.where(func(s *sr.SubjectSchema) bool {
		return id.number != 0 && s.ID == int(id.number) || id.number == 0 && parseGUID(s.GUID) == id.schemaID
	})
	within := ""
	if own := found.where(func(s *sr.SubjectSchema) bool { return s.Subject == contextOf(s.Subject)+id.part.subject(id.topic) }); len(own) > 0 {
		within = contextOf(own[0].Subject)
		if slices.ContainsFunc(own, func(s sr.SubjectSchema) bool { return contextOf(s.Subject) == "" }) {
			within = ""
		}
	}
	if id.number == 0 { // a GUID holds in every context
		return found
	}
	return found.where(func(s *sr.SubjectSchema) bool { return contextOf(s.Subject) == within })
}

// withVersion gives the newest first, since a subject that is deleted for good counts its versions again.
func (c Catalog) withVersion(subject string, version int) Catalog {
	found := c.where(func(s *sr.SubjectSchema) bool {
		return s.Subject == subject && (s.Version == version || version == Latest)
	})
	slices.Reverse(found)
	return found
}

func first(found Catalog, what string) (sr.SubjectSchema, error) {
	if len(found) == 0 {
		return sr.SubjectSchema{}, errors.New("the archive has no " + what)
	}
	return found[0], nil
}

// Extend returns known with every version of every subject that the registry has, deleted ones too.
func (r *Registry) Extend(ctx context.Context, known Catalog) (Catalog, error) {
	const atOnce = 8
	list := func(params ...sr.Param) ([]string, error) {
		return fetch(ctx, r, "the subjects", func(ctx context.Context, c *sr.Client) ([]string, error) {
			return c.Subjects(sr.WithParams(ctx, append(params, sr.ShowDeleted)...))
		})
	}
	subjects, err := list()
	if err != nil {
		return nil, err
	}
	// A registry that has no contexts takes this for a prefix which no subject has.
	inContexts, err := list(sr.SubjectPrefix(":*:"))
	if err != nil {
		return nil, err
	}
	subjects = slices.Compact(slices.Sorted(slices.Values(append(subjects, inContexts...))))
	had, found := make(map[string]Catalog), make([]Catalog, len(subjects))
	for _, s := range known {
		had[s.Subject] = append(had[s.Subject], s)
	}
	asking, ctx := errgroup.WithContext(ctx)
	asking.SetLimit(atOnce)
	for i, subject := range subjects {
		asking.Go(func() (err error) {
			if found[i], err = r.newVersions(ctx, subject, had[subject]); !unavailable(err) { // otherwise it has just been deleted
				return nil
			}
			return err
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return known.With(slices.Concat(found...))
}

// newVersions goes back from the newest, and trusts those that are known once one has kept its ID.
func (r *Registry) newVersions(ctx context.Context, subject string, known Catalog) (found Catalog, err error) {
	versions, err := fetch(ctx, r, "subject "+strconv.Quote(subject), func(ctx context.Context, c *sr.Client) ([]int, error) {
		return c.SubjectVersions(sr.WithParams(ctx, sr.ShowDeleted), subject)
	})
	slices.Sort(versions)
	trusted := false
	for _, version := range slices.Backward(versions) {
		had := known.withVersion(subject, version)
		if trusted && len(had) > 0 {
			continue
		}
		s, err := r.version(ctx, subject, version)
		if unavailable(err) {
			return nil, err
		} else if err == nil {
			found, trusted = append(found, s), len(had) > 0 && had[0].ID == s.ID
		}
	}
	return found, err
}
