package schema

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A message can be two bytes on the wire, and is some 500 in memory. A record
// may hold baseMessages, and one more for each bytesPerMessage of its size.
const (
	baseMessages    = 100_000
	bytesPerMessage = 16
)

// A protoBudget refuses a record that would cost too much, from its bytes alone.
type protoBudget struct {
	types           protoTypes
	messages, limit int
	text            int // the least that the JSON will take
}

func newProtoBudget(types protoTypes, size int) protoBudget {
	return protoBudget{types: types, limit: baseMessages + size/bytesPerMessage}
}

// spend counts the message in data and those inside it. It stops at damage,
// which is left for the library to report.
func (b *protoBudget) spend(data []byte, desc protoreflect.MessageDescriptor, depth int) error {
	if err := b.count(desc, depth); err != nil {
		return err
	}
	for len(data) > 0 {
		number, wire, tag := protowire.ConsumeTag(data)
		if tag < 0 {
			return nil
		}
		size := protowire.ConsumeFieldValue(number, wire, data[tag:])
		if size < 0 {
			return nil
		}
		value := data[tag : tag+size]
		data = data[tag+size:]
		inner := b.messageAt(desc, number)
		switch {
		case inner == nil:
			continue
		case wire == protowire.BytesType:
			value, _ = protowire.ConsumeBytes(value)
		case wire == protowire.StartGroupType:
			value, _ = protowire.ConsumeGroup(number, value)
		default:
			continue
		}
		if err := b.spend(value, inner, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (b *protoBudget) count(desc protoreflect.MessageDescriptor, depth int) error {
	fields := desc.Fields()
	for i := range fields.Len() {
		if f := fields.Get(i); !f.HasPresence() && !desc.IsMapEntry() {
			b.text += len(f.Name()) + len(`"":0,`)
		}
	}
	switch b.messages++; {
	case depth > 2*maxDepth: // a map's entry adds a level on the wire
		return errTooDeep
	case b.messages > b.limit:
		return fmt.Errorf("it holds more than %d messages, the limit for its size", b.limit)
	case b.text > maxDocument:
		return errTooLarge
	}
	return nil
}

// messageAt returns the type of a field or extension that holds messages, or nil.
func (b *protoBudget) messageAt(desc protoreflect.MessageDescriptor, number protowire.Number) protoreflect.MessageDescriptor {
	f := desc.Fields().ByNumber(number)
	if f == nil && desc.ExtensionRanges().Has(number) {
		if extension, err := b.types.FindExtensionByNumber(desc.FullName(), number); err == nil {
			f = extension.TypeDescriptor()
		}
	}
	if f == nil || f.IsMap() && f.MapValue().Message() == nil {
		return nil
	}
	return f.Message()
}
