package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// jsonCodec is a JSON Schema. Its records are JSON already, and are checked
// only on their way in: what is on a topic is worth showing as it is.
type jsonCodec struct {
	validator func() (*jsonschema.Resolved, error)
}

// newJSONCodec never follows a $ref itself: find returns the text for its path.
func newJSONCodec(text string, find func(*url.URL) (string, error)) *jsonCodec {
	return &jsonCodec{sync.OnceValues(func() (*jsonschema.Resolved, error) {
		root, err := parseJSONSchema(text)
		if err != nil {
			return nil, err
		}
		return root.Resolve(&jsonschema.ResolveOptions{BaseURI: "schema:///", Loader: func(ref *url.URL) (*jsonschema.Schema, error) {
			text, err := find(ref)
			if err != nil {
				return nil, err
			}
			return parseJSONSchema(text)
		}})
	})}
}

// among finds a $ref by the name of a reference, which may be relative.
func among(imports []source) func(*url.URL) (string, error) {
	return func(ref *url.URL) (string, error) {
		var best source
		for _, src := range imports {
			if src.name == ref.String() {
				return src.text, nil
			}
			if strings.HasSuffix(ref.Path, path.Join("/", src.name)) && len(src.name) > len(best.name) {
				best = src
			}
		}
		if best.name == "" {
			return "", errors.New("it is not among the schema's references")
		}
		return best.text, nil
	}
}

// parseJSONSchema reads a schema as the nearer of the two drafts that the
// library knows. With none named that is draft 7, as in the registry.
func parseJSONSchema(text string) (*jsonschema.Schema, error) {
	s := new(jsonschema.Schema)
	if err := json.Unmarshal([]byte(text), s); err != nil {
		return nil, err
	}
	if strings.Contains(s.Schema, "/draft/20") {
		s.Schema = "https://json-schema.org/draft/2020-12/schema"
	} else {
		s.Schema = "http://json-schema.org/draft-07/schema#"
	}
	return s, nil
}

func (*jsonCodec) decode(dst, data []byte) ([]byte, bool, error) {
	if err := checkJSON(data); err != nil {
		return nil, false, err
	}
	text, err := appendCompact(dst, data)
	return text, false, err
}

func (c *jsonCodec) encode(dst, text []byte) ([]byte, error) {
	if err := checkJSON(text); err != nil {
		return nil, err
	}
	validator, err := c.validator()
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be used: %w", err)
	}
	var document any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	if err := validator.Validate(document); err != nil {
		return nil, violation(err)
	}
	return appendCompact(dst, text)
}

// violation names the field at fault. The library wraps its finding in the
// location of each schema on the way there, and has no other record of them.
func violation(err error) error {
	var outer string
	var fields []string
	for inner := errors.Unwrap(err); inner != nil; err, inner = inner, errors.Unwrap(inner) {
		location := strings.TrimPrefix(strings.TrimSuffix(err.Error(), ": "+inner.Error()), "validating ")
		step := strings.TrimPrefix(location, outer)
		if name, ok := strings.CutPrefix(step, "/properties/"); ok {
			fields = append(fields, "."+strings.NewReplacer("~1", "/", "~0", "~").Replace(name))
		} else if step == "/items" {
			fields = append(fields, "[]")
		}
		outer = location
	}
	err = errors.New(clip(strings.ReplaceAll(err.Error(), "<invalid reflect.Value>", "null"), 200))
	for i := range fields {
		err = within(fields[len(fields)-1-i], err)
	}
	return err
}

func appendCompact(dst, text []byte) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	err := json.Compact(out, text)
	return out.Bytes(), err
}
