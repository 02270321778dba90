// Package render draws all that people see.
package render

import (
	"io"
	"os"

	"github.com/charmbracelet/lipgloss"
	"github.com/charmbracelet/x/term"
	"github.com/mattn/go-isatty"
	"github.com/muesli/termenv"

	"ksteady/internal/record"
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
	plain, bold, faint, good, warn, bad, accent lipgloss.Style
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
		plain:  plain,
		bold:   plain.Bold(true),
		faint:  plain.Faint(true),
		good:   plain.Foreground(lipgloss.Color("2")),
		warn:   plain.Foreground(lipgloss.Color("3")),
		bad:    plain.Foreground(lipgloss.Color("1")).Bold(true),
		accent: plain.Foreground(lipgloss.Color("6")),
	}
}

// safe makes text that may hold a cluster's bytes fit to show on one line.
func safe(text string) string {
	out := record.AppendPrintable(nil, []byte(text))
	for i, b := range out {
		if b == '\n' || b == '\t' {
			out[i] = ' '
		}
	}
	return string(out)
}
