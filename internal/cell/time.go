package cell

import (
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"

	"ksteady/internal/hint"
)

// DateOrder says how to read 01/02/2026.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

const (
	clockLayout = "15:04:05.999999999"
	localLayout = time.DateOnly + "T" + clockLayout
	// epochDigits tells a count since 1970 from a spreadsheet's serial number, and from seconds.
	epochDigits = 12
)

var (
	// momentText divides text into a date, a time of day and a zone.
	momentText = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(.*?)(?:(?:^|T|,? +)(\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$`)
	})
	dateSpaces = strings.NewReplacer(", ", " ", ". ", " ", "-", " ", "/", " ", ".", " ", "年", " ", "月", " ", "日", "")

	plainDates = []string{"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "Monday January 2 2006", "Mon 2 Jan 2006"}
	clocks     = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
	zones      = []string{"Z07:00", "Z0700", "Z07", "MST"}

	errNoDate = hint.With(errors.New("is not a date"), "write it as 2026-01-31, with all four digits of the year")
	errNoTime = errors.New("is not a time of day")
)

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func (l *Locale) date(text string) (time.Time, error) {
	spaced := strings.TrimSpace(dateSpaces.Replace(text))
	if t, ok := parseAny(plainDates, spaced); ok {
		return t, nil
	}
	dayFirst, dayErr := time.Parse("2 1 2006", spaced)
	monthFirst, monthErr := time.Parse("1 2 2006", spaced)
	// No locale puts the month first with dots.
	byDay := dayErr == nil && l.DateOrder != MonthFirst
	byMonth := monthErr == nil && (l.DateOrder == MonthFirst || l.DateOrder == "" && !strings.Contains(text, "."))
	switch {
	case byDay && byMonth && !dayFirst.Equal(monthFirst):
		return dayFirst, ambiguous("could be "+dayFirst.Format("2 January")+" or "+monthFirst.Format("2 January"), "say which comes first, with {date-order} dmy or mdy")
	case byDay:
		return dayFirst, nil
	case byMonth:
		return monthFirst, nil
	}
	return time.Time{}, errNoDate
}

func (l *Locale) moment(text string, kind Kind) (Value, error) {
	if (kind == Instant || kind == LocalTime) && len(text) >= epochDigits && isDigits(text) && !looksLikeCompactTime(text) {
		return l.number(text, &Field{Kind: Integer})
	}
	m := momentText().FindStringSubmatch(strings.ToUpper(strings.Join(strings.Fields(text), " ")))
	date, zone := m[1], m[3]
	clock, timed := parseAny(clocks, strings.ReplaceAll(m[2], " ", ""))
	if kind == TimeOfDay && timed && date+zone == "" {
		return Value{clock.Format(clockLayout), true}, nil
	} else if kind == TimeOfDay || m[2] != "" && !timed {
		return Value{}, errNoTime
	}
	day, err := l.date(date)
	wall := time.Date(day.Year(), day.Month(), day.Day(), clock.Hour(), clock.Minute(), clock.Second(), clock.Nanosecond(), time.UTC)
	switch {
	case err != nil:
		return Value{}, err
	case kind == Date && !wall.Equal(day):
		return Value{}, errors.New("has a time of day, and the field holds only a date")
	case kind == Date:
		return Value{day.Format(time.DateOnly), true}, nil
	case kind == LocalTime && zone != "":
		return Value{}, errors.New("has a time zone, and the field holds none")
	case kind == LocalTime:
		return Value{wall.Format(localLayout), true}, nil
	}
	t, err := l.instant(wall, zone)
	return Value{t.UTC().Format(time.RFC3339Nano), true}, err
}

// looksLikeCompactTime is true of 20260131140000, which is no count since 1970.
func looksLikeCompactTime(text string) bool {
	_, is := parseAny([]string{"20060102150405", "200601021504"}, text)
	return is
}

// instant returns the moment at which the clocks of a zone show wall.
func (l *Locale) instant(wall time.Time, zone string) (time.Time, error) {
	location := l.Zone
	if named, ok := parseAny(zones, zone); ok {
		_, offset := named.Zone()
		location = time.FixedZone("", offset)
	} else if zone != "" {
		return wall, errors.New("has no such offset")
	} else if location == nil {
		return wall, ambiguous("names no time zone", "give the file's with {time-zone}, such as UTC or Europe/Berlin")
	}
	shown := wall.Format(localLayout)
	t, err := time.ParseInLocation(localLayout, shown, location)
	shows := func(after time.Duration) bool { return t.Add(after).Format(localLayout) == shown }
	if err == nil && (!shows(0) || shows(time.Hour) || shows(-time.Hour)) {
		err = hint.With(errors.New("is skipped or repeated when the clocks change in "+location.String()), "add its offset, as in +01:00")
	}
	return t, err
}
