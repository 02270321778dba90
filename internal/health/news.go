package health

import "time"

// retellAfter is how long it takes before other figures of the same obstacles are news.
const retellAfter = 30 * time.Second

// News picks the verdicts of one wait that are worth a line. The zero News is ready to use.
type News struct {
	known  map[obstacle]bool
	told   string
	toldAt time.Time
}

type obstacle struct {
	name    CheckName
	subject string
}

// Has reports whether v has an obstacle that is new, or has changed since it was told long ago.
func (n *News) Has(v Verdict, now time.Time) bool {
	if n.known == nil {
		n.known = make(map[obstacle]bool)
	}
	text := v.Obstacles()
	news := text != "" && text != n.told && now.Sub(n.toldAt) >= retellAfter
	for _, c := range v.Checks {
		if o := (obstacle{c.Name, c.Subject}); !n.known[o] && !c.InFlux() {
			n.known[o], news = true, true
		}
	}
	if news {
		n.told, n.toldAt = text, now
	}
	return news
}
