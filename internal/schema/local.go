package schema

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"ksteady/internal/hint"

	"ksteady/internal/text"
)

// maxSchema bounds a schema's file, and an answer of the registry.
const maxSchema = 16 << 20

type fileKind uint8

const (
	avroFile fileKind = iota + 1
	protoText
	descriptorSet
	jsonSchemaFile
)

var fileKinds = map[string]fileKind{
	".avsc": avroFile, ".proto": protoText, ".json": jsonSchemaFile,
	".desc": descriptorSet, ".pb": descriptorSet, ".binpb": descriptorSet, ".protoset": descriptorSet,
}

func kindOf(path string) fileKind { return fileKinds[strings.ToLower(filepath.Ext(path))] }

// Load reads the schema in a file, for records that have no frame. Imports are
// folders in which a .proto file's imports are looked for, before its own, and
// .avsc files that define types, each after those that it uses.
func Load(path string, imports []string) (*Schema, error) {
	s, err := load(path, imports)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, err)
	}
	s.ref.File = path
	return s, nil
}

func load(path string, imports []string) (*Schema, error) {
	text, err := readSchema(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, hint.With(err, "for the subject of that name, write %s:latest", path)
	} else if err != nil {
		return nil, err
	}
	switch kindOf(path) {
	case avroFile:
		return loadAvro(text, imports)
	case protoText:
		return loadProto(path, text, imports)
	case descriptorSet:
		c, err := parseDescriptorSet([]byte(text))
		return &Schema{codec: c, define: func() (*definition, error) {
			return nil, hint.With(errors.New("a registry takes no descriptor set"), "give the .proto file")
		}}, err
	}
	return loadJSONSchema(path, text, imports)
}

func loadJSONSchema(path, text string, imports []string) (*Schema, error) {
	if err := checkJSON([]byte(text)); err != nil {
		return nil, err
	}
	if gjson.Get(text, "type").Str == "record" {
		return nil, hint.With(errors.New("it is not a JSON Schema"), "a .json file is read as a JSON Schema; an Avro schema's name ends in .avsc")
	}
	find := func(ref *url.URL) (string, error) {
		return findFile(append(slices.Clip(imports), filepath.Dir(path)), ref.Path)
	}
	return &Schema{codec: newJSONCodec(text, find), define: func() (*definition, error) { return defineJSONSchema(text, find) }}, nil
}

func loadAvro(text string, imports []string) (*Schema, error) {
	var sources []source
	for _, path := range imports {
		if kindOf(path) != avroFile {
			continue
		}
		text, err := readSchema(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		sources = append(sources, source{path, text})
	}
	t, err := parseAvro(text, sources)
	return &Schema{codec: t, define: func() (*definition, error) { return defineAvro(text, sources) }}, err
}

func loadProto(path, text string, imports []string) (*Schema, error) {
	main, folders := filepath.Base(path), append(slices.Clip(imports), filepath.Dir(path), ".")
	read := func(name string) (string, error) {
		if name == main {
			return text, nil
		}
		return findFile(folders, name)
	}
	c, err := compileProto(main, read)
	if errors.Is(err, fs.ErrNotExist) {
		err = hint.With(err, importHint)
	}
	return &Schema{codec: c, define: func() (*definition, error) { return defineProto(main, read, map[string]*definition{}) }}, err
}

const importHint = "name the folder that imports start from with {schema-import}"

func findFile(folders []string, name string) (string, error) {
	for _, folder := range folders {
		path := filepath.Join(folder, filepath.FromSlash(name))
		if _, err := os.Stat(path); err == nil {
			return readSchema(path)
		}
	}
	return "", fs.ErrNotExist
}

// readSchema returns a descriptor set as it is, and text as UTF-8 without a
// byte order mark.
func readSchema(path string) (string, error) {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, maxSchema+1))
	}
	switch failed, ok := errors.AsType[*fs.PathError](err); {
	case ok:
		return "", failed.Err
	case len(data) > maxSchema:
		return "", fmt.Errorf("it is larger than %d MiB", maxSchema>>20)
	case err != nil || kindOf(path) == descriptorSet:
		return string(data), err
	}
	content := text.Of(data)
	if strings.ContainsRune(content, 0) {
		return "", hint.With(errors.New("it is not text"), "save it as UTF-8")
	}
	return content, nil
}
