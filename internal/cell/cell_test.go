package cell

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestCellsAsPeopleWriteThem(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	var open Locale
	german, american := Locale{Decimal: Comma, DateOrder: DayFirst, Zone: berlin}, Locale{DateOrder: MonthFirst, PointByDefault: true}
	for _, c := range []struct {
		locale     Locale
		kind       Kind
		cell, want string // a want that starts with ! is part of the error
	}{
		{open, Text, " 007", " 007"},
		{open, Integer, "007", "7"},
		{open, Integer, "1 234 567", "1234567"},
		{open, Integer, "1.23457E+15", "!lost digits"},
		{open, Integer, "1,000", "!could be 1000 or 1.000"},
		{open, Number, "−1.234,50", "-1234.50"},
		{open, Number, "12,34,567.8", "1234567.8"},
		{open, Number, "(1,234.50)", "-1234.50"},
		{open, Number, "7,5-", "-7.5"},
		{open, Number, "0,125", "0.125"},
		{open, Number, "1.234", "!could be"},
		{open, Number, "1,2,3", "!not a number"},
		{open, Number, "5%", "!not a number"},
		{american, Number, "1.234", "1.234"},
		{american, Integer, "2.000", "!could be"},
		{american, Number, "1,5", "!decimal comma"},
		{american, Number, "1,234", "!could be"},
		{german, Number, "1.234", "1234"},
		{german, Number, "1.5", "!with a decimal comma"},
		{open, Boolean, "VRAI", "true"},
		{open, Boolean, "maybe", "!neither"},
		{open, Date, "2026/1/2", "2026-01-02"},
		{open, Date, "02.01.2026", "2026-01-02"},
		{open, Date, "Jan 2, 2026", "2026-01-02"},
		{open, Date, "31/01/2026 00:00", "2026-01-31"},
		{open, Date, "02/01/2026", "!could be 2 January or 1 February"},
		{open, Date, "1/2/26", "!not a date"},
		{open, Date, "46024", "!not a date"},
		{open, Date, "2026-01-02 10:00", "!has a time of day"},
		{american, Date, "1/2/2026", "2026-01-02"},
		{american, Date, "31/1/2026", "!not a date"},
		{open, TimeOfDay, "2:05 pm", "14:05:00"},
		{open, LocalTime, "2026-01-02T03:04:05,5", "2026-01-02T03:04:05.5"},
		{open, Instant, "2026-01-02 03:04:05-0500", "2026-01-02T08:04:05Z"},
		{open, Instant, "2026-01-02 03:04 UTC", "2026-01-02T03:04:00Z"},
		{open, Instant, "2026-01-02 03:04", "!no time zone"},
		{open, Instant, "1767225600000", "1767225600000"},
		{open, Instant, "1767225600", "!not a date"},
		{open, Instant, "20260131140000", "!not a date"},
		{german, Instant, "01/07/2026 12:00", "2026-07-01T10:00:00Z"},
		{german, Instant, "25.10.2026 02:30", "!clocks change"},
		{german, Instant, "29.03.2026 02:30", "!clocks change"},
	} {
		got, err := c.locale.Read(&Field{Kind: c.kind}, c.cell)
		if cause, bad := strings.CutPrefix(c.want, "!"); bad != (err != nil) || bad && !strings.Contains(err.Error(), cause) || !bad && got.Text != c.want {
			t.Errorf("%q is %q, %v; want %s", c.cell, got.Text, err, c.want)
		}
	}
}
