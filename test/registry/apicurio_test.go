//go:build kafka

package registry

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"ksteady/test/proc"
)

const apicurioVersion = "2.6.13.Final"

// startApicurio returns the address of a new registry's Confluent-compatible API.
func startApicurio(t *testing.T) string {
	dir := t.TempDir()
	proc.Run(t, exec.Command("tar", "-xzf", fetch(t, "io.apicurio:apicurio-registry-app:"+apicurioVersion+":tar.gz:all"), "-C", dir), "")
	server := proc.Start(t, java("-Dquarkus.http.host=127.0.0.1", "-Dquarkus.http.port=0", "-Djava.io.tmpdir="+dir,
		"-jar", filepath.Join(dir, "apicurio-registry-app-"+apicurioVersion+"-runner.jar")))
	listening := regexp.MustCompile(`Listening on: (http://\S+)\s`)
	proc.Until(t, "the registry listens", func() bool { return listening.MatchString(server.Out.String()) })
	return listening.FindStringSubmatch(server.Out.String())[1] + "/apis/ccompat/v7"
}

// globalID returns the header's value for the latest version of an artifact.
func globalID(t *testing.T, address, artifact string) []byte {
	answer, err := http.Get(strings.Replace(address, "ccompat/v7", "registry/v2/groups/default/artifacts/"+artifact+"/meta", 1))
	check(t, err)
	defer answer.Body.Close()
	var meta struct{ GlobalID, ContentID uint64 }
	check(t, json.NewDecoder(answer.Body).Decode(&meta))
	if meta.GlobalID == meta.ContentID {
		t.Fatal("the two IDs are the same, which would prove nothing")
	}
	return binary.BigEndian.AppendUint64(nil, meta.GlobalID)
}

func TestAgainstApicurio(t *testing.T) {
	address := startApicurio(t)
	client, err := sr.NewClient(sr.URLs(address), sr.HTTPClient(&http.Client{Timeout: proc.Patience}))
	check(t, err)
	// register returns the frame of the schema, which refers to the subjects refs.
	register := func(subject string, kind sr.SchemaType, text string, refs ...string) string {
		s := sr.Schema{Type: kind, Schema: text}
		if strings.HasPrefix(text, "testdata/") {
			data, err := os.ReadFile(text)
			check(t, err)
			s.Schema = string(data)
		}
		for _, ref := range refs {
			s.References = append(s.References, sr.SchemaReference{Name: ref, Subject: ref, Version: 1})
		}
		id, err := client.RegisterSchema(t.Context(), subject, s, -1, -1)
		check(t, err)
		return string(binary.BigEndian.AppendUint32([]byte{0}, uint32(id)))
	}
	tp := newTopic(t)
	// payload sends text, checks that it comes back, and returns what follows the frame.
	payload := func(frame, text string, flags ...string) string {
		stored := tp.send(text, append(flags, "--registry", address)...).last()
		equal(t, "the decoded record", tp.last("--decode", "value", "--registry", address), text)
		equal(t, "the frame", stored[:len(frame)], frame)
		return stored[len(frame):]
	}

	register("shop.Order", sr.TypeAvro, "testdata/order.avsc")
	frame := register("t-value", sr.TypeAvro, "testdata/event.avsc", "shop.Order")
	equal(t, "Avro", payload(frame, `{"order":`+avroOrder+`}`, "--value-schema", "latest"), tp.send(avroOrder, "--value-schema", "testdata/order.avsc").last())

	register("money.proto", sr.TypeProtobuf, "testdata/money.proto")
	frame = register("shop", sr.TypeProtobuf, "testdata/shop.proto", "money.proto")
	sameMessage(t, payload(frame+"\x02\x02", protoOrder, "--value-schema", "shop:1", "--value-message", "Order"), protoc(t, protoText, "--encode=shop.Order"))

	frame = register("person", sr.TypeJSON, `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"age":{"type":"integer"}}}`)
	equal(t, "JSON", payload(frame, `{"age":3}`, "--value-schema", "person"), `{"age":3}`)

	// With --register, imports become references, and the registry judges compatibility.
	for subject, c := range map[string][]string{
		"t-value": {`{"order":` + avroOrder + `}`, "testdata/event.avsc", "--schema-import", "testdata/order.avsc"},
		"u-value": {protoOrder, "testdata/shop.proto", "--value-message", "Order"},
	} {
		name, flags := subject[:1], append([]string{"--create", "--registry", address, "--register", "--value-schema"}, c[1:]...)
		proc.Run(t, proc.Ksteady(t, tp.brokers, append([]string{"produce", name}, flags...)...), c[0])
		read := proc.Run(t, proc.Ksteady(t, tp.brokers, "consume", name, "-o", "-1", "-e", "-f", "%s", "--decode", "value", "--registry", address), "")
		equal(t, "a record of "+subject, read.Out.String(), c[0])

		// A backup has the schema with its references, and a restore gives them to a registry again.
		archive := t.TempDir()
		run := func(args ...string) string { return proc.Run(t, proc.Ksteady(t, tp.brokers, args...), "").Out.String() }
		run("backup", archive, name, "--registry", address)
		equal(t, "a saved record of "+subject, run("consume", name, "-o", "-1", "-f", "%s", "--decode", "value", "--archive", archive), c[0])
		run("restore", archive, name, "-o", "-1", "--as", name+"-restored", "--registry", address)
		equal(t, "a restored record of "+subject, run("consume", name+"-restored", "-e", "-f", "%s", "--decode", "value", "--registry", address), c[0])
	}
	register("v-value", sr.TypeAvro, `{"type":"record","name":"shop.Order","fields":[{"name":"id","type":"string"}]}`)
	check(t, client.SetCompatibility(t.Context(), sr.SetCompatibility{Level: sr.CompatBackward}, "v-value")[0].Err)
	for _, dry := range []string{"--dry-run=true", "--dry-run=false"} {
		refused := proc.Start(t, proc.Ksteady(t, tp.brokers, "produce", "v", "--create", dry, "--registry", address, "--register", "--value-schema", "testdata/order.avsc", os.DevNull)).Expect(1)
		if !strings.Contains(refused.Err.String(), "not compatible") {
			t.Errorf("with %s the refusal was not named", dry)
		}
	}

	// Apicurio's own serializers put a global ID in a header, and no frame in front.
	register("again", sr.TypeAvro, "testdata/order.avsc")
	bare := tp.send(avroOrder, "--value-schema", "testdata/order.avsc").last()
	envelope := fmt.Sprintf(`{"value_base64":%q,"headers":[{"key":"apicurio.value.globalId","value_base64":%q}]}`,
		base64.StdEncoding.EncodeToString([]byte(bare)), base64.StdEncoding.EncodeToString(globalID(t, address, "again")))
	proc.Run(t, proc.Ksteady(t, tp.brokers, "produce", "t", "-J"), envelope)
	equal(t, "a record with a global ID", tp.last("--decode", "value", "--registry", address), avroOrder)

	// An unknown ID is the record's fault, not an outage.
	tp.send("\x00\x00\x00\x7f\x7f\x02")
	consume := proc.Start(t, proc.Ksteady(t, tp.brokers, "consume", "t", "-o", "-1", "-e", "--decode", "value", "--registry", address)).Expect(3)
	if !strings.Contains(consume.Err.String(), "has no schema 32639") {
		t.Error("the unknown ID was not named")
	}
}
