package cmd

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"ksteady/internal/client/consume"
	"ksteady/internal/timeparse"
)

func parseTimePosition(text string) (consume.Position, error) {
	t, err := timeparse.Time(text, time.Now())
	return consume.Position{Kind: consume.AtTime, Time: t}, err
}

var errOffset = errors.New("write start, end, stored, N, -N, A:B, s@MS or e@MS")

// parseOffset applies one -o to the start and end of a read.
func parseOffset(text string, start, end *consume.Position) error {
	if kind, millis, ok := strings.Cut(text, "@"); ok {
		target := map[string]*consume.Position{"s": start, "e": end}[kind]
		n, err := strconv.ParseUint(millis, 10, 63)
		if err != nil || target == nil {
			return errOffset
		}
		*target = consume.Position{Kind: consume.AtTime, Time: time.UnixMilli(int64(n))}
		return nil
	}
	from, to, isRange := strings.Cut(text, ":")
	if text == "" || text == ":" {
		return errOffset
	}
	var err error
	if *start, err = parsePoint(from); err != nil || !isRange {
		return err
	}
	if *end, err = parsePoint(to); err != nil {
		return err
	}
	if start.Kind == consume.AtOffset && end.Kind == consume.AtOffset && end.N < start.N {
		return errors.New("the range ends before it starts")
	}
	return nil
}

func parsePoint(text string) (consume.Position, error) {
	switch text {
	case "", "stored":
		return consume.Position{}, nil
	case "start", "beginning", "earliest":
		return consume.Position{Kind: consume.AtStart}, nil
	case "end", "latest":
		return consume.Position{Kind: consume.AtEnd}, nil
	}
	kind := consume.AtOffset
	if back, ok := strings.CutPrefix(text, "-"); ok {
		kind, text = consume.BeforeEnd, back
	}
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return consume.Position{}, errOffset
	}
	return consume.Position{Kind: kind, N: int64(n)}, nil
}
