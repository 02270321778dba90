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

func guardAfter(t *testing.T, filter string, b *record.Batch) *Guard {
	t.Helper()
	g := runnerOf(t, filter).program.NewGuard()
	g.See(b)
	return g
}

var customers = batchOf(
	`{"id":1,"email":"a","data":1,"line1":"b","homePhone":"c","card":{"number":"4"},"items":[{"sku":"s","name":"n"}],"raw":"{\"token\":1}"}`,
	`{"id":2,"name":"only here"}`,
)

func TestAMaskThatMissesItsFieldIsRefused(t *testing.T) {
	for filter, meant := range map[string]string{
		`del(.value.emial)`:                   ".value.email",
		`del(.value.emial?)`:                  ".value.email",
		`del(.value["mail"])`:                 ".value.email",
		`del(.value.email, .value.ssn)`:       "",
		`del(.value.number)`:                  ".value.card.number",
		`del(.value.crad.number)`:             ".value.card.number",
		`del(.value.items[].skew)`:            "",
		`del(.key.usre)`:                      ".key.user",
		`del(.. | .emial?)`:                   ".value.email",
		`delpaths([["value", "emial"]])`:      ".value.email",
		`def m: del(.value.emial); m`:         ".value.email",
		`.value | del(.emial)`:                ".value.email",
		`{key, value: (.value | del(.mail))}`: ".value.email",
		`.value.items |= map(del(.suk))`:      ".value.items[].sku",
		`.value.ssn |= "x"`:                   "",
		`.value.ssn = (.value.ssn | @base64)`: "",
		`.value.emial = "x"`:                  ".value.email",
		`.value.e_mail = (now | tostring)`:    ".value.email",
		`.value.phone = "user\(.value.id)"`:   ".value.homePhone",
		`.value.number = null`:                ".value.card.number",
		`.value += {emial: "x"}`:              ".value.email",
		`. * {value: {card: {numbr: 0}}}`:     ".value.card.number",

		`if .value.ssn then .value.ssn = "x" end`:                  "",
		`(.. | objects | select(has("ssn")) | .ssn) = "x"`:         "",
		`walk(if type == "object" then del(.emial) else . end)`:    ".value.email",
		`.value |= with_entries(select(.key != "emial"))`:          ".value.email",
		`.value.raw |= (fromjson | del(.tokn) | tojson)`:           "",
		`del(.headers[] | select(.key == "authorisation"))`:        `the header "authorization"`,
		`.headers |= map(select(.key != "Authorization"))`:         `the header "authorization"`,
		`.value |= del(.email) | .value |= del(.home_phone)`:       ".value.homePhone",
		`select(.value.id > 5) | .value.id = 0 | del(.value.mail)`: ".value.email",
	} {
		err := guardAfter(t, filter, customers).Err()
		if fix := hint.Of(err); err == nil || strings.Contains(fix, "did you mean") != (meant != "") || meant != "" && !strings.Contains(fix, meant+"?") {
			t.Errorf("%s gives %v (%s), want a hint at %q", filter, err, fix, meant)
		}
	}
}

func TestAFilterThatFindsItsFieldsOrAddsNewOnesIsLetBe(t *testing.T) {
	for _, filter := range []string{
		`del(.value.name, .value.card.number, .value.items[0].sku, .key.user)`, `del(.. | .sku?)`, `del(.headers, .timestamp, .value_schema_id)`,
		`.value.items |= map(del(.name))`, `del(.value.items[] | select(.sku == "none"))`, `.value.raw |= (fromjson | del(.token) | tojson)`,
		`.value.origin = "x"`, `.value.date = "x"`, `.value.line2 = "x"`, `.value.tenant_id = 1`, `.value.sku = .value.items[0].sku`,
		`.value.emails = [.value.email]`, `.value.count += 1`, `.value.tags |= (. // [])`, `.value.meta.by = "x"`, `.value.phone = true`,
		`.value.tmp = 1 | del(.value.tmp)`, `.value = .value.card | del(.value.number)`, `.value |= {a: .id, b: 2} | del(.value.b)`,
		`select(.value.currency == null) | .value.currency = "EUR"`, `if (.value | has("currency") | not) then .value.currency = "EUR" end`,
		`.value |= with_entries(.value |= tostring)`, `del(.headers[] | select(.key == "authorization"))`, `.headers[].value = "x"`,
		`select(.key != "a")`, `.headers[] | select(.key == "trace") | .value`, `.value.absent`, `{a: .value.absent}`,
	} {
		if err := guardAfter(t, filter, customers).Err(); err != nil {
			t.Errorf("%s gives %v (%s)", filter, err, hint.Of(err))
		}
	}
}

func TestOnlyDocumentsShowAFieldToBeMissing(t *testing.T) {
	if err := guardAfter(t, `del(.value.email)`, batchOf("text", "\xff", "null", "{}")).Err(); err != nil {
		t.Error(err)
	}
}

func TestTheSearchGoesOnOnlyForAFieldThatMustBeThere(t *testing.T) {
	many := batchOf(strings.Fields(strings.Repeat(`{"email":1} `, sampleSize+1))...)
	for filter, goesOn := range map[string]bool{`del(.value.email)`: false, `.value.origin = "x"`: false, `del(.value.phone)`: true, `.value.emial = "x"`: true} {
		if got := runnerOf(t, filter).program.NewGuard().See(many); got != goesOn {
			t.Errorf("%s: %t", filter, got)
		}
	}
}

func TestAMaskOfFieldsPassesTextOnlyOnPurpose(t *testing.T) {
	for filter, passes := range map[string]bool{
		`del(.value.email?)`: false, `walk(if type == "object" then del(.email) end)`: false, `try del(.value.email) catch empty, .`: false,
		`if .value | type == "object" then del(.value.email) end`: true, `.key = .value`: true,
	} {
		for _, value := range []string{`email=a@example.org`, `"{\"email\":\"a@example.org\"}"`} {
			if _, err := runnerOf(t, filter).Records(t.Context(), &record.Record{Value: []byte(value)}); passes && err != nil || !passes && !errors.Is(err, errNotJSON) {
				t.Errorf("%s of %s gives %v", filter, value, err)
			}
		}
	}
}
