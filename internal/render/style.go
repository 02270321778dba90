// Package render draws all that people see.
package render

import (
	"io"
	"os"

	"ksteady/internal/format"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/term"
	"github.com/mattn/go-isatty"
	"github.com/muesli/termenv"
)

// ColorMode is the value of --color.
type ColorMode string

// ColorAuto colours a terminal, unless NO_COLOR is set or TERM is dumb.
const (
	ColorAuto   ColorMode = "auto"
	ColorAlways ColorMode = "always"
	ColorNever  ColorMode = "never"
)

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
	Plain, Bold, Faint, Good, Warn, Bad, Accent lipgloss.Style
}

// NewTheme returns the styles for w.
func NewTheme(w io.Writer, mode ColorMode) Theme {
	r := lipgloss.NewRenderer(io.Discard)
	r.SetHasDarkBackground(true)
	r.SetColorProfile(termenv.Ascii)
	if mode == ColorAlways || mode != ColorNever && CanRedraw(w) && os.Getenv("NO_COLOR") == "" {
		r.SetColorProfile(termenv.ANSI)
	}
	plain := r.NewStyle().TabWidth(lipgloss.NoTabConversion)
	return Theme{
		Plain:  plain,
		Bold:   plain.Bold(true),
		Faint:  plain.Faint(true),
		Good:   plain.Foreground(lipgloss.Color("2")),
		Warn:   plain.Foreground(lipgloss.Color("3")),
		Bad:    plain.Foreground(lipgloss.Color("1")).Bold(true),
		Accent: plain.Foreground(lipgloss.Color("6")),
	}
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
func (t Theme) Style(tone Tone) lipgloss.Style {
	return [...]lipgloss.Style{t.Plain, t.Good, t.Warn, t.Bad}[tone]
}
