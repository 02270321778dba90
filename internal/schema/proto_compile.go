package schema

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"ksteady/internal/hint"
)

// compileProto compiles the file name. Read returns the text of that and of its
// imports, or an error that is fs.ErrNotExist.
func compileProto(name string, read func(name string) (string, error)) (*protoCodec, error) {
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(
		func(name string) (protocompile.SearchResult, error) {
			text, err := read(name)
			if builtIn, ok := builtInProtos[name]; ok && errors.Is(err, fs.ErrNotExist) {
				text, err = `syntax = "proto3";`+builtIn, nil
			}
			if err != nil {
				return protocompile.SearchResult{}, fmt.Errorf("cannot import %s: %w", name, err)
			}
			return protoSource(name, text), nil
		}))}
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	file, err := newProtoFile(files[0])
	if err != nil {
		return nil, err
	}
	return file.first, nil
}

// protoSource prepares text for the compiler. A schema that was printed from a
// descriptor can spell out the entry types of its maps, which source code may
// not; it is passed on as a descriptor again.
func protoSource(name, text string) protocompile.SearchResult {
	if strings.Contains(text, "map_entry") {
		errs := reporter.NewHandler(nil)
		if tree, err := parser.Parse(name, strings.NewReader(text), errs); err == nil {
			if parsed, err := parser.ResultFromAST(tree, false, errs); err == nil {
				markMapEntries(parsed.FileDescriptorProto().MessageType)
				return protocompile.SearchResult{Proto: parsed.FileDescriptorProto()}
			}
		}
	}
	return protocompile.SearchResult{Source: strings.NewReader(text)}
}

func markMapEntries(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		markMapEntries(m.NestedType)
		options := m.GetOptions().GetUninterpretedOption()
		i := slices.IndexFunc(options, func(o *descriptorpb.UninterpretedOption) bool {
			return len(o.Name) == 1 && o.Name[0].GetNamePart() == "map_entry" && o.GetIdentifierValue() == "true"
		})
		if i >= 0 {
			m.Options.MapEntry, m.Options.UninterpretedOption = new(true), slices.Delete(options, i, i+1)
		}
	}
}

// parseDescriptorSet reads what protoc writes with --descriptor_set_out. Each
// file comes after its imports, so the last is the main one.
func parseDescriptorSet(data []byte) (*protoCodec, error) {
	var set descriptorpb.FileDescriptorSet
	fix := "make one with: protoc --include_imports --descriptor_set_out=FILE.desc FILE.proto"
	if proto.Unmarshal(data, &set) != nil || len(set.File) == 0 {
		return nil, hint.With(errors.New("it is not a descriptor set"), "%s", fix)
	}
	files, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, hint.With(protoError(err), "%s", fix)
	}
	var roots []protoreflect.FileDescriptor
	for _, f := range slices.Backward(set.File) {
		root, err := files.FindFileByPath(f.GetName())
		if err != nil {
			return nil, protoError(err)
		}
		roots = append(roots, root)
	}
	file, err := newProtoFile(roots...)
	if err != nil {
		return nil, err
	}
	return file.first, nil
}

// builtInProtos are imports that Confluent's registry supplies itself, so that
// no reference names them.
var builtInProtos = map[string]string{
	"confluent/meta.proto": `package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"confluent/type/decimal.proto": `package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"google/type/date.proto":       `package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/decimal.proto":    `package google.type; message Decimal { string value = 1; }`,
	"google/type/latlng.proto":     `package google.type; message LatLng { double latitude = 1; double longitude = 2; }`,
	"google/type/money.proto":      `package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/timeofday.proto":  `package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
}
