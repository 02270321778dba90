package format

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"ksteady/internal/hint"
)

// mayBeWrapper reports whether text is an object all of whose members some wrapper has.
// It looks no further than the first that none has.
func mayBeWrapper(text []byte) bool {
	c := cursor{text: text}
	if c.peek() != '{' || !c.enter('}') {
		return false
	}
	for ok := true; ok; ok = c.more('}') {
		switch name, _ := c.name(); string(name) {
		case "payload", "rawPayload", "encoding", "schemaId", "avroSchemaId", "size", "isPayloadNull", "isPayloadTooLarge",
			"troubleshootReport", "normalizedPayload", "rawBytes", "type", "data", "__raw__", "subject", "schema_id", "schema_version":
			c.value()
		default:
			return false
		}
	}
	return c.err == nil
}

// repeatedBuffers returns the values of a header of KafkaJS, which lists those of a name
// that is repeated. Any other text is one value.
func repeatedBuffers(text json.RawMessage) []json.RawMessage {
	var items []json.RawMessage
	if json.Unmarshal(text, &items) != nil || len(items) == 0 || string(objectOf(items[0])["type"]) != `"Buffer"` {
		return []json.RawMessage{text}
	}
	return items
}

// restTypes are the types that Confluent's REST proxy names beside the data.
var restTypes = []string{`"BINARY"`, `"JSON"`, `"STRING"`, `"AVRO"`, `"PROTOBUF"`, `"JSONSCHEMA"`}

// unwrap replaces a member that is a wrapper with what it wraps. What is a name for
// the member in an error, and console says that the dump is Redpanda Console's.
func (o object) unwrap(name, what string, console bool) error {
	// Later versions of Redpanda Console may add members.
	if !mayBeWrapper(o[name]) && (!console || !objectOf(o[name]).has("encoding")) {
		return nil
	}
	inBase64 := func(text []byte) {
		delete(o, name)
		o[name+"_base64"] = text
	}
	var buffer []byte
	switch w := objectOf(o[name]); {
	case len(w) == 1 && w.has("__raw__"): // Confluent's web console
		inBase64(w["__raw__"])
	case len(w) == 2 && string(w["type"]) == `"Buffer"` && json.Unmarshal(w["data"], &buffer) == nil: // Node.js
		inBase64(appendBase64String(nil, buffer))
	case console && w.holds("rawPayload"):
		inBase64(w["rawPayload"])
	case console && (w.holds("isPayloadNull") || w.word("encoding") == "null" || w.word("encoding") == "none"):
		o[name] = []byte("null")
	case console && w.has("payload") && slices.Contains([]string{"text", "json", ""}, w.word("encoding")) && !w.holds("schemaId") && !w.holds("isPayloadTooLarge"):
		o[name] = w["payload"]
		if what == "header" {
			o[name] = withoutSecondQuoting(o[name])
		} else if w.word("encoding") == "json" {
			o[name+"_type"] = []byte(`"json"`) // so that it is not taken for a wrapper
		}
	case console:
		return hint.With(fmt.Errorf("the dump has only what Redpanda Console made of this %s, as %.40s", what, w.word("encoding")),
			"save the messages again with their raw data included")
	case w.has("payload") && w.has("encoding"), w.has("data") && slices.Contains(restTypes, string(w["type"])):
		return hint.With(fmt.Errorf("the %s seems to be in the wrapper of another tool", what),
			`take it out with jq; to send a key or value as it is, add "key_type":"json" or "value_type":"json"`)
	}
	return nil
}

// withoutSecondQuoting returns the JSON string that the JSON string text holds, or else
// text. Redpanda Console quotes a header's value once for its screen, and once for the file.
func withoutSecondQuoting(text []byte) []byte {
	var once, twice string
	if json.Unmarshal(text, &once) != nil || !strings.HasPrefix(once, `"`) || json.Unmarshal([]byte(once), &twice) != nil {
		return text
	}
	return []byte(once)
}
