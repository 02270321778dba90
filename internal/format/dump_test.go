package format

import (
	"strings"
	"testing"
)

// consoleDump is a record as Redpanda Console saves it, given the members of its wrappers.
func consoleDump(key, value string) string {
	return `{"partitionID":2,"offset":7,"timestamp":5,"compression":"uncompressed","isTransactional":false,"headers":[],"key":{` + key + `},"value":{` + value + `}}`
}

const consoleNull = `"payload":null,"encoding":"null","isPayloadNull":true,"schemaId":0,"size":0`

func TestDumpsAreRestored(t *testing.T) {
	for _, tt := range []struct{ name, input, want string }{
		{"kafkactl", "{\n\t\"Partition\": 1,\n\t\"Offset\": 7,\n\t\"Headers\": {\"z\": \"1\", \"a\": \"2\"},\n\t\"Key\": \"k\",\n\t\"Value\": \"v\",\n\t\"Timestamp\": \"1970-01-01T00:00:01Z\"\n}",
			`"k"="v" "z":"1" "a":"2" /1 @1000`},
		{"a tombstone of kafkactl", `{"Partition":0,"Offset":0,"Key":"k","Value":null}`, `"k"=null /0`},
		{"a file of Kafka UI", `{"Content":"v","Offset":1,"Key":"k","Partition":0,"Headers":{},"Timestamp":"1970-01-01T00:00:00.005Z"}`, `"k"="v" /0 @5`},
		{"the API of Kafka UI", `{"partition":0,"offset":1,"key":"42","content":"/w==","keySerde":"Int64","valueSerde":"Base64","valueFormat":null}`, `"\x00\x00\x00\x00\x00\x00\x00*"="\xff" /0`},
		{"Redpanda Console", consoleDump(`"payload":"k","encoding":"text"`, `"payload":{"type":"Buffer", "data":[1]},"encoding":"json","schemaId":0`),
			`"k"="{\"type\":\"Buffer\",\"data\":[1]}" /2 @5`},
		{"its raw data", consoleDump(consoleNull, `"payload":{"n":1},"rawPayload":"AAAAAAcC","encoding":"avro","schemaId":7`), `"\x00\x00\x00\x00\a\x02" /2 @5`},
		{"its headers", `{"partitionID":0,"headers":[{"key":"a","value":{"payload":"\"x\"","encoding":"text"}},{"key":"b","value":{"payload":"y","encoding":"text"}}],"value":{` + consoleNull + `}}`,
			`null "a":"x" "b":"y" /0`},
		{"Control Center", `{"partition":0,"timestampType":"CREATE_TIME","headers":[{"key":"h","stringValue":"1"}],"key":null,"value":{"n":1},"__confluent_index":0}`, `"{\"n\":1}" "h":"1" /0`},
		{"Confluent Cloud", `{"partition_id":3,"key":{"__raw__":"/w=="},"value":"v","exceeded_fields":{"key":false,"value":false},"metadata":{"value_metadata":{"data_format":"JSON"}}}`, `"\xff"="v" /3`},
		{"AKHQ", `{"partition":0,"key":"k","keySchemaId":null,"value":"v","valueSchemaId":null,"truncated":false,"exceptions":[],"headers":[{"key":"h","value":"1"}]}`, `"k"="v" "h":"1" /0`},
		{"Node.js", `{"key":{"type":"Buffer","data":[107]},"value":{"type":"Buffer","data":[]},"headers":{"h":{"type":"Buffer","data":[255]}}}`, `"k"="" "h":"\xff"`},
		{"a repeated header of KafkaJS", `{"value":"v","headers":{"h":[{"type":"Buffer","data":[97]},{"type":"Buffer","data":[98]}],"i":[1]}}`, `"v" "h":"a" "h":"b" "i":"[1]"`},
		{"a buffer as a header's key", `{"value":"v","headers":[{"key":{"type":"Buffer","data":[104]},"value":"1"}]}`, `"v" "h":"1"`},
		{"a null beside the value", `{"content":"v","value":null,"valueSerde":"String","key_base64":null,"keyBase64":"aw=="}`, `"k"="v"`},
		{"a wrapper with a new member", consoleDump(consoleNull, `"new":1,"payload":"v","encoding":"text"`), `"v" /2 @5`},
		{"EventBridge Pipes", `{"eventSource":"aws:kafka","key":"aw==","value":"dg==","headers":[{"h":[104,-1]},{"value":[]}]}`, `"k"="v" "h":"h\xff" "value":""`},
		{"a named encoding", `{"key":"6b","keyEncoding":"hex","value":"?","valueBase64":"/w=="}`, `"k"="\xff"`},
		{"a value that only looks like a wrapper", `{"value":{"type":"order","data":[1]},"metadata":{}}`, `"{\"type\":\"order\",\"data\":[1]}"`},
		{"a wrapper that is meant", `{"value":{"payload":"x","encoding":"text"},"value_type":"json"}`, `"{\"payload\":\"x\",\"encoding\":\"text\"}"`},
		{"bytes that are not UTF-8", `{"Value":"` + "\xff" + `"}`, `"\xff"`},
	} {
		t.Run(tt.name, func(t *testing.T) {
			entries := mustRead(t, inPieces([]byte(tt.input+"\n"+tt.input), 1<<10, 7), envelopes)
			for i := range entries {
				if err := new(Converter).Encode(&entries[i]); err != nil || entries[i].Err != nil || show(&entries[i].Record) != tt.want {
					t.Errorf("got %s, %v, %v; want %s", show(&entries[i].Record), err, entries[i].Err, tt.want)
				}
			}
			if len(entries) != 2 {
				t.Errorf("got %d entries", len(entries))
			}
		})
	}
}

func TestDecodedDumpsKeepTheirSchema(t *testing.T) {
	for _, input := range []string{
		`{"value":"{\"n\":1}","valueSchemaId":"7"}`,
		`{"value":{"n":1},"metadata":{"value_metadata":{"data_format":"AVRO","schema_id":7}}}`,
	} {
		if doc := documentsOf(&mustRead(t, strings.NewReader(input), envelopes)[0].Record).Value; doc.SchemaID != 7 || string(doc.Text) != `{"n":1}` {
			t.Errorf("%s: got schema %d for %s", input, doc.SchemaID, doc.Text)
		}
	}
}

func TestDumpsWithoutTheBytesAreRefused(t *testing.T) {
	for input, cause := range map[string]string{
		consoleDump(consoleNull, `"payload":{"n":1},"encoding":"avro","schemaId":7`):        "as avro",
		consoleDump(consoleNull, `"payload":{"n":1},"encoding":"json","schemaId":7`):        "as json",
		consoleDump(`"payload":"00 2a","encoding":"binary"`, consoleNull):                   "this key",
		consoleDump(consoleNull, `"payload":"","encoding":"text","isPayloadTooLarge":true`): "this value",
		`{"key":"k","value":{"payload":"v","encoding":"text"}}`:                             "wrapper of another tool",
		`{"value":{"type":"BINARY","data":"dg=="}}`:                                         "wrapper of another tool",
		`{"value":{"type":"AVRO","data":{"n":1},"schema_id":7}}`:                            "wrapper of another tool",
		`{"value":{"type":"JSON","data":{"n":1},"size":7}}`:                                 "wrapper of another tool",
		`{"eventSource":"aws:kafka","records":{"t-0":[{"value":"dg=="}]}}`:                  "whole event of AWS Lambda",
		`{"schema":{"type":"string"},"payload":"v"}`:                                        "Kafka Connect",
		`{"Key":"aw==","Value":"dg==","Topic":"t","BlockTimestamp":"0001-01-01T00:00:00Z"}`: "may hold base64",
		`{"Offset":1,"Key":"k","Partition":0}`:                                              `no "value"`,
		`{"content":"{}","valueSerde":"SchemaRegistry"}`:                                    "as schemaregistry",
		`{"value":"abc","truncated":true}`:                                                  "cut this record short",
		`{"value":null,"exceeded_fields":{"value":true}}`:                                   "cut this value short",
		`{"value":"v","headers":[{"key":"h","val":"1"}]}`:                                   `has "val"`,
		`{"topic":"t","partition":0,"message":{"value":{"type":"Buffer","data":[118]}}}`:    `no "value"`,
	} {
		wantEntries(t, input+"\n{\"value\":1}", envelopes, "1 bad "+input, `2 "1"`)
		if err := mustRead(t, strings.NewReader(input), envelopes)[0].Err; !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %q, want %q", input, err, cause)
		}
	}
}
