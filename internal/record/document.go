package record

// Documents holds the parts of a record that have a schema or a type.
type Documents struct {
	Key, Value Document
}

// Document is a key or value as text, with the schema or the type that its bytes on
// the topic follow. The zero Document stands for a part that has neither.
type Document struct {
	// Text is the JSON or the type's text, or what was offered as that. It outlasts
	// encoding, so that the failed file never holds bytes that would be encoded again.
	Text []byte
	// Bytes is the part as it is on the topic, where Text was decoded from that.
	Bytes []byte
	// Type is zero where there is a schema.
	Type Type
	// SchemaID is the registry's number for the schema, or 0.
	SchemaID int32
	// SchemaGUID names a schema of the registry instead.
	SchemaGUID string
	// SchemaFile names a local schema instead. It is a label, and never opened.
	SchemaFile string
	// Message is the full name of a Protobuf message that is not its schema's first.
	Message string
	// SingleObject says that the bytes are in Avro's single-object encoding.
	SingleObject bool
	// Windowed says that Text holds a key together with its window of Kafka Streams.
	Windowed bool
}

// HasSchema reports whether the part has a schema.
func (d *Document) HasSchema() bool {
	return d.SchemaID != 0 || d.SchemaGUID != "" || d.SchemaFile != ""
}

// Present reports whether the part has a schema or a type.
func (d *Document) Present() bool { return d.Type != "" || d.HasSchema() }

// Undecode puts back the bytes of the parts that were decoded.
func (r *Record) Undecode() {
	if r.Documents == nil {
		return
	}
	if doc := &r.Documents.Key; doc.Present() {
		r.Key = doc.Bytes
	}
	if doc := &r.Documents.Value; doc.Present() {
		r.Value = doc.Bytes
	}
	r.Documents = nil
}

// Type says how text stands for the bytes of a key or value. Its values are
// stored in envelopes. Like String, the zero Type leaves the bytes alone.
type Type string

// The numbers and UUID are laid out as by the serializers of Kafka's Java client.
const (
	String Type = "string"
	JSON   Type = "json"
	Int    Type = "int"
	Long   Type = "long"
	Short  Type = "short"
	Float  Type = "float"
	Double Type = "double"
	UUID   Type = "uuid"
	Hex    Type = "hex"
	Base64 Type = "base64"

	// Coordinator marks the JSON that says what a record of Kafka's own topics means.
	// It is made elsewhere, and cannot be turned back into bytes.
	Coordinator Type = "coordinator"
)

// Types lists those that a user can choose.
var Types = []Type{String, JSON, Int, Long, Short, Float, Double, UUID, Hex, Base64}

// Converts reports whether the text differs from the bytes, or is checked.
func (t Type) Converts() bool { return t != "" && t != String }
