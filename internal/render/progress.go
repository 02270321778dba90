package render

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	eraseLine = "\r\x1b[K"
	// Work that ends sooner than showAfter never shows a progress line.
	showAfter   = 400 * time.Millisecond
	redrawEvery = 200 * time.Millisecond
	barWidth    = 20
)

// Progress is how far some work has come.
type Progress struct {
	Records, Bytes int64
	// Done of Total, in any unit. Total is 0 where the end is not known.
	Done, Total int64
	// Remark replaces the rate.
	Remark string
	// Uncounted is true of work that is not made of records.
	Uncounted bool
	// Scanned, unless zero, is how many records a filter has chosen Records from.
	Scanned int64
}

func (p Progress) count() string {
	if p.Scanned == 0 {
		return Count(p.Records, "record")
	}
	return Number(p.Records) + " matching of " + Count(p.Scanned, "record")
}

// ShowProgress keeps a line up to date on a terminal, until the function that
// it returns is called.
func (c *Console) ShowProgress(verb string, current func() Progress) (stop func()) {
	if c.opts.Quiet || !CanRedraw(c.out) {
		return func() {}
	}
	m := newMeter(time.Now())
	halt := redraw(func(now time.Time) {
		if line := m.line(c.theme, verb, current(), now); now.Sub(m.began) >= showAfter {
			c.setStatus(line)
		}
	})
	return func() {
		halt()
		c.setStatus("")
	}
}

// NoteRemark stands in for ShowProgress where a line would run into records on the screen.
// It tells once why they have stopped coming.
func (c *Console) NoteRemark(_ string, current func() Progress) (stop func()) {
	began, told := time.Now(), false
	return redraw(func(now time.Time) {
		if remark := current().Remark; remark != "" && !told && now.Sub(began) >= showAfter {
			told = true
			c.Note(remark)
		}
	})
}

// redraw calls draw every so often, until stop has returned.
func redraw(draw func(now time.Time)) (stop func()) {
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		for tick := time.Tick(redrawEvery); ; {
			select {
			case <-quit:
				return
			case now := <-tick:
				draw(now)
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func (c *Console) setStatus(line string) {
	// A line that wrapped could not be erased.
	line = ansi.Truncate(line, width(c.out)-1, "…")
	c.change(func() {
		if !c.noStatus {
			c.status = line
		}
	})
}

// meter works out rates over the last few seconds.
type meter struct {
	began   time.Time
	samples []sample
}

type sample struct {
	at time.Time
	Progress
}

func newMeter(now time.Time) *meter { return &meter{began: now, samples: []sample{{at: now}}} }

func (m *meter) line(t Theme, verb string, p Progress, now time.Time) string {
	m.samples = append(m.samples[max(0, len(m.samples)-15):], sample{now, p})
	first := m.samples[0]
	seconds := now.Sub(first.at).Seconds()

	var parts []string
	if p.Total > 0 {
		done := min(p.Done, p.Total)
		filled := int(done * barWidth / p.Total)
		parts = append(parts, t.Accent.Render(strings.Repeat("━", filled))+t.Faint.Render(strings.Repeat("─", barWidth-filled))+
			fmt.Sprintf(" %3d%%", done*100/p.Total))
	}
	if p.Uncounted {
		return strings.Join(append(parts, verb), "  ")
	}
	parts = append(parts, verb+" "+t.Bold.Render(p.count()))
	if p.Remark != "" {
		return strings.Join(append(parts, t.Faint.Render(p.Remark)), "  ")
	}
	parts = append(parts, t.Faint.Render(Number(int64(float64(max(p.Scanned, p.Records)-max(first.Scanned, first.Records))/seconds))+"/s"))
	if moved := p.Done - first.Done; p.Total > p.Done && moved > 0 {
		left := time.Duration(float64(p.Total-p.Done) / float64(moved) * seconds * float64(time.Second))
		parts = append(parts, t.Faint.Render(Duration(left.Truncate(time.Second)+time.Second)+" left"))
	}
	return strings.Join(parts, "  ")
}

// Summary tells a person what a run has done.
func (c *Console) Summary(verb string, p Progress, took time.Duration) {
	c.Note(fmt.Sprintf("%s %s (%s) in %s", verb, p.count(), Size(p.Bytes), Duration(took)))
}
