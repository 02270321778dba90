package format

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

// An object holds the members of a JSON object, each as its JSON text.
type object map[string]json.RawMessage

// objectOf returns nil where text does not start with an object.
func objectOf(text []byte) object {
	c := cursor{text: text}
	if c.peek() != '{' {
		return nil
	}
	o := make(object)
	for ok := c.enter('}'); ok; ok = c.more('}') {
		name, _ := c.name()
		o[string(name)] = c.value()
	}
	return o
}

func (o object) has(name string) bool { return o[name] != nil }

// holds reports whether the member is there, and is not null, false, zero or empty.
func (o object) holds(name string) bool {
	return !slices.Contains([]string{"", "null", "false", "0", `""`, "[]", "{}"}, string(appendCompact(nil, o[name])))
}

// word returns a string in lower case, without its quotes.
func (o object) word(name string) string { return strings.ToLower(strings.Trim(string(o[name]), `"`)) }

// rename keeps what is there under the new name, unless that is null.
func (o object) rename(from, to string) {
	if o.has(from) && (!o.has(to) || string(o[to]) == "null") {
		o[to] = o[from]
	}
	delete(o, from)
}

// appendTo keeps the bytes of each member, which encoding/json would not.
func (o object) appendTo(dst []byte) []byte {
	dst = append(dst, '{')
	for i, name := range slices.Sorted(maps.Keys(o)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(append(append(append(dst, '"'), name...), `":`...), o[name]...)
	}
	return append(dst, '}')
}

// otherNames maps what other tools call a member to what an envelope does.
var otherNames = map[string]string{
	"partitionID": "partition", "partitionId": "partition", "partition_id": "partition",
	"keyBase64": "key_base64", "valueBase64": "value_base64", "key_b64": "key_base64", "value_b64": "value_base64",
}

// capitals are all the members of a dump by kafkactl or Kafka UI, whose parts are text.
var capitals = map[string]string{
	"Partition": "partition", "Offset": "offset", "Timestamp": "timestamp", "Headers": "headers", "Key": "key", "Value": "value", "Content": "value",
}

// encodingSuffixes follow "key" or "value" in the name of a member that says how the part is written.
var encodingSuffixes = []string{"Serde", "Encoding", "_encoding", "Format", "_format"}

// changesMeaning reports whether an envelope with this member has to go through fromDump.
func changesMeaning(name []byte) bool {
	switch string(name) {
	case "schema", "encoding", "truncated", "exceptions", "exceeded_fields", "metadata", "eventSource", "Key", "Headers":
		return true
	}
	rest := strings.TrimPrefix(strings.TrimPrefix(string(name), "key"), "value")
	return otherNames[string(name)] != "" || len(rest) < len(name) && (slices.Contains(encodingSuffixes, rest) || rest == "SchemaId" || rest == "_decoding_error")
}

// fromDump rewrites the JSON of another tool as an envelope, or says why the record
// cannot be had from it.
func fromDump(dump object) ([]byte, error) {
	if dump.has("schema") && dump.has("payload") && len(dump) == 2 {
		return nil, hint.With(errors.New("this is a value as Kafka Connect writes it, not an envelope"),
			"leave out -J to send it whole, or take its payload with jq -c .payload")
	}
	if dump.isFromAWS() && dump.has("records") {
		return nil, hint.With(errors.New("this is a whole event of AWS Lambda, not a record"), "take its records out with jq -c '.records[][] + {eventSource}'")
	}
	if err := dump.lowerCapitals(); err != nil {
		return nil, err
	}
	console := dump.has("partitionID")
	for from, to := range otherNames {
		dump.rename(from, to)
	}
	if dump.has("valueSerde") || dump.has("valueFormat") { // the API of Kafka UI
		dump.rename("content", "value")
	}
	if !dump.has("value") {
		dump.rename("payload", "value")
	}
	if dump.holds("truncated") || dump.holds("exceptions") {
		return nil, lost("the tool cut this record short, or could not read it")
	}
	if err := cmp.Or(dump.restore("key", console), dump.restore("value", console), dump.restoreHeaders(console)); err != nil {
		return nil, err
	}
	return dump.appendTo(nil), nil
}

func lost(format string, args ...any) error {
	return hint.With(fmt.Errorf(format, args...), "the dump lacks its bytes; 'ksteady consume -J' makes one that has them")
}

// lowerCapitals refuses the JSON of a Go client's record, which has more members than
// capitals, since its key and value are in base64 and nothing says so.
func (o object) lowerCapitals() error {
	if o.has("value") || o.has("payload") || !o.has("Value") && !o.has("Content") {
		o.rename("Key", "key")
		o.rename("Headers", "headers")
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if capitals[name] == "" {
			return hint.With(fmt.Errorf("a dump with the fields \"Value\" and %.40q is not known, and may hold base64 or text", name),
				"say which with jq, as in jq '{key: .Key, value: .Value}' or jq '{key_base64: .Key, value_base64: .Value}'")
		}
		o.rename(name, capitals[name])
	}
	return nil
}

// typesByEncoding maps the words of other tools to the type in which their text is.
var typesByEncoding = map[string]record.Type{
	"": record.String, "null": record.String, "none": record.String, "string": record.String, "text": record.String, "utf8": record.String, "utf-8": record.String, "json": record.String,
	"base64": record.Base64, "hex": record.Hex, "int32": record.Int, "int": record.Int, "int64": record.Long, "long": record.Long, "float": record.Float, "double": record.Double,
}

// restore takes the key or value out of its wrapper, and names its type or schema.
func (o object) restore(part string, console bool) error {
	if o.holds(part + "_base64") {
		delete(o, part)
	}
	if objectOf(o["exceeded_fields"]).holds(part) || o.holds(part+"_decoding_error") {
		return lost("the tool cut this %s short, or could not read it", part)
	}
	ours := slices.ContainsFunc([]string{"_schema_id", "_schema_guid", "_schema_file", "_type"}, func(suffix string) bool { return o.holds(part + suffix) })
	if ours || !o.has(part) || string(o[part]) == "null" {
		return nil
	}
	if described := objectOf(objectOf(o["metadata"])[part+"_metadata"]); described.holds("schema_id") { // Confluent's web console
		o[part+"_schema_id"] = described["schema_id"]
		return nil
	}
	if o.holds(part + "SchemaId") { // AKHQ, which puts the document in a string
		o.rename(part+"SchemaId", part+"_schema_id")
		o.rename(part, part+"_text")
		return nil
	}
	encoding := o.word("encoding")
	if o.isFromAWS() {
		encoding = "base64"
	}
	for _, suffix := range slices.Backward(encodingSuffixes) {
		if o.holds(part + suffix) {
			encoding = o.word(part + suffix)
		}
	}
	switch t, known := typesByEncoding[encoding]; {
	case !known:
		return lost("the tool has decoded this %s, as %.40s", part, encoding)
	case t != record.String:
		o[part+"_type"] = []byte(`"` + t + `"`)
		return nil
	}
	return o.unwrap(part, part, console)
}

// isFromAWS reports whether o is a record as Lambda and EventBridge Pipes pass it on.
func (o object) isFromAWS() bool { return strings.HasSuffix(o.word("eventSource"), "kafka") }

// awsHeader rewrites {"name":[104,105]}, whose bytes may have Java's signs.
func awsHeader(header object) object {
	for name, list := range header {
		var numbers []int
		if len(header) > 1 || json.Unmarshal(list, &numbers) != nil {
			break
		}
		value := make([]byte, len(numbers))
		for i, n := range numbers {
			value[i] = byte(n)
		}
		return object{"key": []byte(`"` + name + `"`), "value_base64": appendBase64String(nil, value)}
	}
	return header
}

func (o object) restoreHeaders(console bool) error {
	c := cursor{text: o["headers"]}
	var headers []object
	switch c.peek() {
	case '{':
		for ok := c.enter('}'); ok; ok = c.more('}') {
			name, _ := c.name()
			for _, value := range repeatedBuffers(c.value()) {
				headers = append(headers, object{"key": []byte(`"` + string(name) + `"`), "value": value})
			}
		}
	case '[':
		for ok := c.enter(']'); ok; ok = c.more(']') {
			headers = append(headers, objectOf(c.value()))
		}
	}
	list := []byte{'['}
	for _, header := range headers {
		if header == nil { // kcat's names and values
			return nil
		}
		if o.isFromAWS() {
			header = awsHeader(header)
		}
		if err := cmp.Or(header.unwrap("key", "header", false), header.unwrap("value", "header", console)); err != nil {
			return err
		}
		list = append(header.appendTo(list), ',')
	}
	if len(headers) > 0 {
		o["headers"] = append(list[:len(list)-1], ']')
	}
	return nil
}
