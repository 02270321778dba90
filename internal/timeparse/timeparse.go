// Package timeparse reads times and durations as people and other programs write them.
package timeparse

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var leadingDays = regexp.MustCompile(`^(\d{1,5})([dw])(.*)$`)

// Duration reads Go's durations, and days and weeks.
func Duration(text string) (time.Duration, error) {
	var days time.Duration
	if m := leadingDays.FindStringSubmatch(text); m != nil {
		n, _ := strconv.Atoi(m[1])
		days, text = time.Duration(n)*24*time.Hour, "0s"+m[3]
		if m[2] == "w" {
			days *= 7
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || days < 0 {
		return 0, errors.New("write a duration such as 500ms, 30s, 15m, 2h or 2d")
	}
	return days + d, nil
}

// Epoch times are told apart by size: seconds from 1973 on, then milliseconds
// from 1973 on. A smaller number is more likely a mistake than a time.
const (
	minEpochSeconds = 100_000_000
	minEpochMillis  = 100_000_000_000
	maxEpochMillis  = 100_000_000_000_000
)

// LooksLikeSeconds reports whether Time would take the number n for epoch seconds.
func LooksLikeSeconds(n int64) bool { return n >= minEpochSeconds && n < minEpochMillis }

var errTime = errors.New("write a time ago (15m, 2d) or ahead (+10s), a time of day (03:00), today, yesterday, a date (2026-01-31), RFC 3339, or epoch seconds or milliseconds; one with spaces needs quotes")

// Time reads a time ago or ahead, an epoch time, or a date, a time of day or both, which
// are local unless they have a zone. A time of day alone is the last one that has passed.
func Time(text string, now time.Time) (time.Time, error) {
	text = strings.Join(strings.Fields(text), " ")
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && n >= minEpochSeconds && n < maxEpochMillis {
		if LooksLikeSeconds(n) {
			n *= 1000
		}
		return time.UnixMilli(n), nil
	}
	if ahead, err := Duration(strings.TrimPrefix(text, "+")); err == nil && strings.HasPrefix(text, "+") {
		return now.Add(ahead), nil
	}
	if ago, err := Duration(strings.TrimSuffix(text, " ago")); err == nil && text != "0" {
		return now.Add(-ago), nil
	}
	if text == "now" {
		return now, nil
	}
	text, zoneName := cutZone(text)
	zone, err := zoneOf(zoneName, now)
	if err != nil {
		return time.Time{}, err
	}
	now = now.In(zone)
	day, clock, _ := strings.Cut(strings.ToLower(text), " ")
	if back, named := map[string]int{"today": 0, "yesterday": 1}[day]; named {
		text = strings.TrimSpace(now.AddDate(0, 0, -back).Format(time.DateOnly) + " " + clock)
	} else if IsClock(text) {
		t, err := parseDate(now.Format(time.DateOnly)+" "+text, zone)
		if t.After(now) {
			t = t.AddDate(0, 0, -1)
		}
		return t, err
	}
	return parseDate(text, zone)
}

// IsClock reports whether a text starts with a time of day.
var IsClock = regexp.MustCompile(`^\d\d?:\d\d`).MatchString

// dateLayouts have no zone. Each takes a fraction of a second too, after a dot or a comma.
var dateLayouts = []string{
	"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
	"Mon Jan 2 15:04:05 2006", "Mon Jan 2 3:04:05 PM 2006", "Mon 2 Jan 15:04:05 2006", // date, and Java's Date
	"Mon 2 Jan 2006 15:04:05", "Mon 2 Jan 2006 3:04:05 PM", "Mon, 2 Jan 2006 15:04:05",
}

func parseDate(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range dateLayouts {
		if t, err := time.ParseInLocation(layout, text, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errTime
}

// zoned matches a zone after a time of day, perhaps with its name after it as Java and
// Go add it, and perhaps before a year.
var zoned = regexp.MustCompile(`^(.*\d:\d\d(?:[.,]\d+)?(?: [AP]M)?) ?((?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[A-Za-z][A-Za-z_/+-]*)(?:\[[\w/+:-]+\]| [A-Z]{3,5})?( \d{4})?$`)

// cutZone returns text without its zone, and that zone.
func cutZone(text string) (rest, zone string) {
	m := zoned.FindStringSubmatch(text)
	if m == nil || m[2] == "AM" || m[2] == "PM" {
		return text, ""
	}
	return m[1] + m[3], m[2]
}

// zoneHours has the abbreviations that stand for one offset. CST, IST and BST do not.
var zoneHours = map[string]int{
	"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3, "SGT": 8, "HKT": 8, "JST": 9, "KST": 9,
	"AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8,
}

var zoneOffset = regexp.MustCompile(`([+-])(\d\d?):?(\d\d)?$`)

func zoneOf(name string, now time.Time) (*time.Location, error) {
	if name == "" {
		return now.Location(), nil
	}
	if m := zoneOffset.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[2])
		minutes, _ := strconv.Atoi(m[3])
		if hours > 18 || minutes > 59 {
			return nil, fmt.Errorf("%s is not the offset of a time zone", name)
		}
		return time.FixedZone(name, map[string]int{"+": 60, "-": -60}[m[1]]*(60*hours+minutes)), nil
	}
	for _, season := range []time.Time{now, now.AddDate(0, 4, 0), now.AddDate(0, 8, 0)} {
		if local, offset := season.Zone(); local == name {
			return time.FixedZone(name, offset), nil
		}
	}
	if hours, known := zoneHours[strings.ToUpper(name)]; known {
		return time.FixedZone(name, 3600*hours), nil
	}
	if zone, err := time.LoadLocation(name); err == nil && strings.Contains(name, "/") {
		return zone, nil
	}
	return nil, fmt.Errorf("the time zone %s is not known, or can mean several: write its offset, as in +02:00", name)
}
