package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"ksteady/internal/hint"
)

// protoFile is the messages of a Protobuf schema.
type protoFile struct {
	first    *protoCodec
	messages []*protoCodec
	types    protoTypes
}

// newProtoFile offers the messages of roots, the first of which is the main one.
func newProtoFile(roots ...protoreflect.FileDescriptor) (*protoFile, error) {
	files := new(protoregistry.Files)
	f := &protoFile{types: protoTypes{dynamicpb.NewTypes(files)}}
	for _, root := range roots {
		if err := register(files, root); err != nil {
			return nil, protoError(err)
		}
		f.add(root.Messages(), nil)
	}
	if len(f.messages) == 0 {
		return nil, errors.New("it defines no message")
	}
	f.first = f.messages[0]
	return f, nil
}

func register(files *protoregistry.Files, file protoreflect.FileDescriptor) error {
	if _, err := files.FindFileByPath(file.Path()); err == nil {
		return nil
	}
	for i := range file.Imports().Len() {
		if err := register(files, file.Imports().Get(i).FileDescriptor); err != nil {
			return err
		}
	}
	return files.RegisterFile(file)
}

func (f *protoFile) add(messages protoreflect.MessageDescriptors, parent []int) {
	for i := range messages.Len() {
		if m := messages.Get(i); !m.IsMapEntry() {
			indexes := append(slices.Clip(parent), i)
			f.messages = append(f.messages, &protoCodec{f, m, indexes})
			f.add(m.Messages(), indexes)
		}
	}
}

// at returns the message at indexes, or nil. A map field takes up an index with
// its hidden entry type; indexes that lead to one were counted without them.
func (f *protoFile) at(indexes []int) *protoCodec {
	if i := slices.IndexFunc(f.messages, func(c *protoCodec) bool { return slices.Equal(c.indexes, indexes) }); i >= 0 {
		return f.messages[i]
	}
	var found *protoCodec
	var parent protoreflect.Descriptor = f.first.message.ParentFile()
	for _, index := range indexes {
		children := slices.DeleteFunc(slices.Clone(f.messages), func(c *protoCodec) bool { return c.message.Parent() != parent })
		if index >= len(children) {
			return nil
		}
		found, parent = children[index], children[index].message
	}
	return found
}

func (f *protoFile) named(name string) (*protoCodec, error) {
	name = strings.TrimPrefix(name, ".")
	var short []*protoCodec
	for _, c := range f.messages {
		if string(c.message.FullName()) == name {
			return c, nil
		}
	}
	var names []string
	for _, c := range f.messages {
		if names = append(names, string(c.message.FullName())); strings.HasSuffix(names[len(names)-1], "."+name) {
			short = append(short, c)
		}
	}
	if len(short) == 1 {
		return short[0], nil
	}
	return nil, hint.With(fmt.Errorf("no single message is named %q", name), "its messages are %s", clip(strings.Join(names, ", "), 400))
}

// protoTypes finds what an Any holds: a type of the schema, or a well-known one.
type protoTypes struct{ *dynamicpb.Types }

func (t protoTypes) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if found, err := t.Types.FindMessageByURL(url); err == nil {
		return found, nil
	}
	return protoregistry.GlobalTypes.FindMessageByURL(url)
}
