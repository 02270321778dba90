package jq

import (
	"errors"
	"strings"
	"testing"

	"ksteady/internal/hint"
	"ksteady/internal/record"
)

func batchOf(values ...string) *record.Batch {
	b := new(record.Batch)
	for _, value := range values {
		r := record.Record{Key: []byte(`{"user":1}`), Value: []byte(value), Headers: []record.Header{{Key: "authorization", Value: []byte("x")}}}
		b.Entries = append(b.Entries, record.Entry{Record: r})
	}
	return b
}

// guarded returns a filter's runner and guard once that has seen a batch.
func guarded(t *testing.T, filter string, waived Waivers, b *record.Batch) (*Runner, *Guard) {
	t.Helper()
	runner := runnerOf(t, filter)
	g := runner.program.Guard(waived)
	if g != nil {
		g.See(b)
	}
	return runner, g
}

var customers = batchOf(
	`{"id":1,"email":"a","price":1,"data":{"a":1},"line1":"b","homePhone":"c","card":{"number":"4","pin":1},"items":[{"sku":"s","name":"n"}],"raw":"{\"token\":1}","before":null,"name":"x"}`,
	`{"id":2,"note":"only here","items":[{"sku":"s","name":"n"}],"raw":"{}","before":null,"card":{}}`,
)

func TestAMaskThatMissesItsFieldIsRefused(t *testing.T) {
	const none, email, header = "", ".value.email", `the header "authorization"`
	for _, c := range [][2]string{
		{`del(.value.emial)`, email},
		{`del(.value.emial?)`, email},
		{`del(.value["mail", "name"])`, email},
		{`del(.value.email, .value.ssn)`, none},
		{`del(.value.number)`, ".value.card.number"},
		{`del(.value.crad.number)`, ".value.card.number"},
		{`del(.value.items[].skew)`, none},
		{`del(.key.usre)`, ".key.user"},
		{`del(.. | .emial?)`, email},
		{`del(.. | .key_secret?)`, none},
		{`delpaths([["value", "emial"]])`, email},
		{`setpath(["value", "emial"]; "x")`, email},
		{`def m: del(.number); .value |= m`, ".value.card.number"},
		{`.value as $v | .value = ($v | del(.number))`, ".value.card.number"},
		{`.value | del(.emial)`, email},
		{`{key, value: (.value | del(.mail))}`, email},
		{`.value.items |= map(del(.suk))`, ".value.items[].sku"},
		{`.value.ssn |= "x"`, none},
		{`.value.ssn = (.value.ssn | @base64)`, none},
		{`.value.emial |= (. // "" | @base64)`, email},
		{`.value.emial = (.value.email | @base64)`, email},
		{`.value.emial = "x"`, email},
		{`.value.email_address = "x"`, email},
		{`.value.phone_no = "x"`, ".value.homePhone"},
		{`.value.emailaddress = "x"`, email},
		{`.value.phoen = "x"`, ".value.homePhone"},
		{`.email = "x"`, email},
		{`def drop(f): del(f); def all(f): drop(f); all(.value.emial)`, email},
		{`.value.card.pni = 0`, ".value.card.pin"},
		{`.value.nme = "x"`, ".value.items[].name"},
		{`.value.e_mail = (now | tostring)`, email},
		{`.value.phone = "user\(.value.id)"`, ".value.homePhone"},
		{`.value.number = null`, ".value.card.number"},
		{`.value.crad.number = (.value.id | tostring)`, ".value.card"},
		{`.value += {emial: "x"}`, email},
		{`. * {value: {card: {numbr: 0}}}`, ".value.card.number"},
		{`if .value.ssn then .value.ssn = "x" end`, none},
		{`if .value.email then .value.emial = "x" end`, email},
		{`if .value.emial then .value.email = "x" end`, email},
		{`(.. | objects | select(has("ssn")) | .ssn) = "x"`, none},
		{`walk(if type == "object" then del(.emial) else . end)`, email},
		{`.value |= with_entries(select(.key != "emial"))`, email},
		{`.value |= with_entries(select(.key | IN("emial", "name") | not))`, email},
		{`.value |= (to_entries | map(select(.key != "emial")) | from_entries)`, email},
		{`.value.raw |= (fromjson | del(.tokn) | tojson)`, none},
		{`del(.headers[] | select(.key == "authorisation"))`, header},
		{`.headers |= map(select(.key != "Authorization"))`, header},
		{`.headers |= map(if .key == "auth" then .value = "x" end)`, none},
		{`.headers |= map(select(.name != "authorization")) | del(.value.email)`, none},
		{`.headers |= map(select(.name != "authorization"))`, none},
		{`.value |= del(.email) | del(.value.number)`, ".value.card.number"},
		{`.value //= {} | del(.value.number)`, ".value.card.number"},
		{`select(.value.id > 5) | .value.id = 0 | del(.value.mail)`, email},
	} {
		filter, meant := c[0], c[1]
		_, g := guarded(t, filter, Waivers{}, customers)
		if g == nil {
			t.Errorf("%s has no guard", filter)
			continue
		}
		err := g.Err()
		if fix := hint.Of(err); err == nil || strings.Contains(fix, "you may mean") != (meant != none) || meant != none && !strings.Contains(fix, meant+",") {
			t.Errorf("%s gives %v (%s), want a hint at %q", filter, err, fix, meant)
		}
	}
}

func TestAFilterThatFindsItsFieldsOrAddsNewOnesIsLetBe(t *testing.T) {
	for _, filter := range []string{
		`del(.value.name, .value.note, .value.card.number, .value.items[0].sku, .key.user)`, `del(.. | .sku?)`, `del(.headers, .timestamp, .value_schema_id)`,
		`.value.items |= map(del(.name))`, `del(.value.items[] | select(.sku == "none"))`, `.value.raw |= (fromjson | del(.token) | tojson)`,
		`.value.origin = "x"`, `.value.date = "x"`, `.value.line2 = "x"`, `.value.tenant_id = 1`, `.value.sku = .value.items[0].sku`,
		`.value.count += 1`, `.value.tags |= (. // [])`, `.value.meta.id = 1`, `.value.items[].id = 1`, `.value.prime = true`, `.value.card_type = "x"`,
		`.value.home_phone = .value.homePhone`, `.value.phone = "+1 \(.value.homePhone)"`, `.value.price_code = 1`,
		`.value.tmp = 1 | del(.value.tmp)`, `.value = .value.card | del(.value.number)`, `.value |= {a: .id, b: 2} | del(.value.b)`,
		`select(.value.currency == null) | .value.currency = "EUR"`, `if .value | has("currency") then . else .value.currency = "EUR" end`,
		`.value.currency |= if . == null then "EUR" end`, `.value.to = (.value.e_mail // .value.email)`, `.value.Email = .value.email | del(.value.email)`,
		`.value |= with_entries(.value |= tostring)`, `.value |= with_entries(select(.key == "id" or .key == "absent"))`,
		`.value |= with_entries(.key |= ascii_upcase) | del(.value.EMAIL)`, `del(.value.before.email, .value.email)`,
		`del(.headers[] | select(.key == "authorization"))`, `.headers[].value = "x"`, `.headers |= map(select(.key != "src")) + [{key: "src", value: "x"}]`,
		`select(.key != "a")`, `select(.headers[] | select(.key == "trace"))`, `select(.value.emial)`, `def f: if . then f end; .value.id |= (false | f)`,
	} {
		runner, g := guarded(t, filter, Waivers{}, customers)
		if g != nil && g.Err() != nil {
			t.Errorf("%s gives %v (%s)", filter, g.Err(), hint.Of(g.Err()))
		}
		for _, e := range customers.Entries {
			if _, err := runner.Records(t.Context(), &e.Record); err != nil {
				t.Errorf("%s of %s gives %v", filter, e.Value, err)
			}
		}
	}
}

func TestEachWaiverAcceptsOnlyItsOwnRisk(t *testing.T) {
	const filter = `del(.value.fax, .value.emial)`
	for waived, want := range map[Waivers]string{
		{}: "no record has .value.fax or .value.emial,", {Absent: true, Similar: true}: "no record has .value.emial,", {Misspelt: true}: "no record has .value.fax or .value.emial,",
	} {
		if _, g := guarded(t, filter, waived, customers); g.Err() == nil || !strings.HasPrefix(g.Err().Error(), want) {
			t.Errorf("%+v gives %v", waived, g.Err())
		}
	}
	if _, g := guarded(t, filter, Waivers{Absent: true, Misspelt: true}, customers); g.Err() != nil {
		t.Error(g.Err())
	}
}

func TestARecordWithTheFieldUnderAnotherNameFails(t *testing.T) {
	const mask, seen = `del(.value.email)`, `{"email":"a","email_text":"c","shop":{"email":"b"}}`
	for _, c := range []struct {
		filter, value string
		fails         bool
	}{
		{mask, `{"mail":"a"}`, true},
		{mask, `{"emailAddress":"a"}`, true},
		{mask, `{"contact":{"email":"a"}}`, true},
		{mask, `{"email":"a","Email":"a"}`, true},
		{`del(.. | .email?)`, `{"to":[{"email":"a"},{"EMAIL":"a"}]}`, true},
		{mask, `{"email_text":"c","shop":{"email":"b"}}`, false},
		{mask, `{"mail":null}`, false},
		{mask, `{"email_id":7}`, false},
		{`del(.value.email, .value.mail)`, `{"mail":"a"}`, false},
		{`del(.value.email, .value.contact)`, `{"contact":{"email":"a"}}`, false},
		{`select(.value.mail | not) | ` + mask, `{"mail":"a"}`, false},
		{`if .value.user then ` + mask + ` end`, `{"contact":{"email":"a"}}`, false},
	} {
		runner, _ := guarded(t, c.filter, Waivers{}, batchOf(seen))
		if _, err := runner.Records(t.Context(), &record.Record{Value: []byte(c.value)}); (err != nil) != c.fails {
			t.Errorf("%s of %s gives %v", c.filter, c.value, err)
		}
	}
	runner, _ := guarded(t, `.headers |= map(select(.key != "authorization"))`, Waivers{}, customers)
	if _, err := runner.Records(t.Context(), &record.Record{Headers: []record.Header{{Key: "Authorization"}}}); err == nil {
		t.Error("a header in another case has passed")
	}
}

func TestOnlyDocumentsShowAFieldToBeMissing(t *testing.T) {
	if _, g := guarded(t, `del(.value.email)`, Waivers{}, batchOf("text", "\xff", "null", "{}")); g.Err() != nil {
		t.Error(g.Err())
	}
}

func TestTheSearchGoesOnOnlyWhileThereIsADoubt(t *testing.T) {
	for _, c := range []struct {
		filter, value string
		goesOn        bool
	}{
		{`del(.value.email)`, `{"email":1}`, false},
		{`.value.origin = "x"`, `{"email":1}`, false},
		{`del(.value.phone)`, `{"email":1}`, true},
		{`del(.value.phone)`, `null`, true},
		{`.value.emial = "x"`, `{"email":1}`, true},
	} {
		many := batchOf(strings.Fields(strings.Repeat(c.value+" ", sampleSize+1))...)
		if got := runnerOf(t, c.filter).program.Guard(Waivers{}).See(many); got != c.goesOn {
			t.Errorf("%s of %s: %t", c.filter, c.value, got)
		}
	}
}

func TestAMaskOfFieldsPassesTextOnlyOnPurpose(t *testing.T) {
	for filter, passes := range map[string]bool{
		`del(.value.email?)`: false, `walk(if type == "object" then del(.email) end)`: false, `try del(.value.email) catch empty, .`: false,
		`if .value | type == "object" then del(.value.email) end`: true, `.value |= if type == "object" then del(.email) end`: true, `.key = .value`: true,
	} {
		for _, value := range []string{`email=a@example.org`, `"{\"email\":\"a@example.org\"}"`} {
			if _, err := runnerOf(t, filter).Records(t.Context(), &record.Record{Value: []byte(value)}); passes && err != nil || !passes && !errors.Is(err, errNotJSON) {
				t.Errorf("%s of %s gives %v", filter, value, err)
			}
		}
	}
}
