// Package render draws all that people see.
package render

import (
	"errors"
	"io"
	"os"

	"ksteady/internal/format"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/term"
	"github.com/mattn/go-isatty"
)

// ColorMode is the value of --color.
type ColorMode string

// ColorAuto colours a terminal, unless NO_COLOR is set or TERM is dumb.
const (
	ColorAuto   ColorMode = "auto"
	ColorAlways ColorMode = "always"
	ColorNever  ColorMode = "never"
)

// ErrInterrupt says that Ctrl-C ended a full screen, where it is a key and not a signal.
var ErrInterrupt = errors.New("interrupted")

// IsTerminal reports whether a person is at the other end of a stream.
func IsTerminal[Stream any](stream Stream) bool {
	f, ok := any(stream).(*os.File)
	return ok && (isatty.IsTerminal(f.Fd()) || isatty.IsCygwinTerminal(f.Fd()))
}

// CanRedraw reports whether w is a terminal that can move its cursor.
func CanRedraw(w io.Writer) bool { return IsTerminal(w) && os.Getenv("TERM") != "dumb" }

// TerminalWidth returns the columns of a terminal, or 0 where w is none.
func TerminalWidth(w io.Writer) int {
	if !IsTerminal(w) {
		return 0
	}
	return width(w)
}

func width(w io.Writer) int {
	if f, ok := w.(*os.File); ok {
		if columns, _, err := term.GetSize(f.Fd()); err == nil && columns > 0 {
			return columns
		}
	}
	return 80
}

// Theme is the styles for one stream. It keeps to the sixteen colours that a
// terminal's own scheme sets, so it reads on light and dark without asking the
// terminal which it is.
type Theme struct {
	Plain, Bold, Faint, Good, Warn, Bad, Accent Style
}

// NewTheme returns the styles for w.
func NewTheme(w io.Writer, mode ColorMode) Theme {
	if mode == ColorNever || mode != ColorAlways && (!CanRedraw(w) || os.Getenv("NO_COLOR") != "") {
		return Theme{}
	}
	plain := lipgloss.NewStyle().TabWidth(lipgloss.NoTabConversion)
	return Theme{
		Plain:  Style{&plain},
		Bold:   Style{new(plain.Bold(true))},
		Faint:  Style{new(plain.Faint(true))},
		Good:   Style{new(plain.Foreground(lipgloss.Green))},
		Warn:   Style{new(plain.Foreground(lipgloss.Yellow))},
		Bad:    Style{new(plain.Foreground(lipgloss.Red).Bold(true))},
		Accent: Style{new(plain.Foreground(lipgloss.Cyan))},
	}
}

// Style is a way to draw text. The zero Style, and all that derive from it, leave text as it
// is, which lipgloss's own cannot be told to do.
type Style struct{ style *lipgloss.Style }

// Render draws text.
func (s Style) Render(text string) string {
	if s.style == nil {
		return text
	}
	return s.style.Render(text)
}

// Bold returns s with or without bold type.
func (s Style) Bold(on bool) Style { return s.with(lipgloss.Style.Bold, on) }

// Reverse returns s with or without its colours swapped.
func (s Style) Reverse(on bool) Style { return s.with(lipgloss.Style.Reverse, on) }

func (s Style) with(set func(lipgloss.Style, bool) lipgloss.Style, on bool) Style {
	if s.style == nil {
		return s
	}
	return Style{new(set(*s.style, on))}
}

// Safe makes text that may hold a cluster's bytes fit to show on one line.
func Safe(text string) string {
	out := format.AppendPrintable(nil, []byte(text))
	for i, b := range out {
		if b == '\n' || b == '\t' {
			out[i] = ' '
		}
	}
	return string(out)
}

// Tone is how welcome a piece of news is.
type Tone uint8

// The tones.
const (
	Neutral Tone = iota
	Good
	Warn
	Bad
)

// Style returns the style of a tone.
func (t Theme) Style(tone Tone) Style {
	return [...]Style{t.Plain, t.Good, t.Warn, t.Bad}[tone]
}
