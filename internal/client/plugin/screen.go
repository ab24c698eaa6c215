package plugin

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

const eraseLine = "\r\x1b[K"

// screen is stdout or stderr. Text passes through plain on its way there, because names, details
// and messages are written by other people.
type screen struct {
	io.Writer
	// terminal is true if a person is reading, and fancy if escape codes work too.
	terminal, fancy bool
	width           func() int

	mu sync.Mutex
	// transient is true while the cursor is on a line of progress.
	transient bool
}

func newScreen(file *os.File) *screen {
	s := &screen{Writer: file, terminal: isTerminal(file)}
	s.fancy = s.terminal && os.Getenv("TERM") != "dumb"
	s.width = func() int {
		width, _, _ := term.GetSize(int(file.Fd()))
		return cmp.Or(max(width, 0), 80)
	}
	return s
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (s *screen) line(text string) { s.write(plain(text, "")+"\n", false) }

func (s *screen) linef(format string, args ...any) { s.line(fmt.Sprintf(format, args...)) }

func (s *screen) lines(text string) { s.write(plain(text, "\n\t")+"\n", false) }

// status shows a line until the next write. It is cut short, since a wrapped line cannot be erased.
func (s *screen) status(text string) {
	runes := []rune(plain(text, ""))
	s.write(string(runes[:min(len(runes), s.width()-1)]), true)
}

func (s *screen) write(text string, transient bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.transient {
		text = eraseLine + text
	}
	s.transient = transient
	fmt.Fprint(s.Writer, text)
}

type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

// paint returns text that is safe to write, in color if the screen has it.
func (s *screen) paint(c color, text string) string {
	if text = plain(text, ""); !s.fancy || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// unicode reports whether the screen can be trusted with more than ASCII.
func (s *screen) unicode() bool {
	locale := strings.ToLower(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG")))
	return s.fancy && strings.Contains(strings.ReplaceAll(locale, "-", ""), "utf8")
}

// plain spells out whatever a terminal might obey instead of showing, except the characters in keep.
func plain(text, keep string) string {
	var b strings.Builder
	for _, r := range strings.ToValidUTF8(text, string(utf8.RuneError)) {
		if unicode.IsGraphic(r) || strings.ContainsRune(keep, r) {
			b.WriteRune(r)
			continue
		}
		b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
	}
	return b.String()
}

// row is a line of a table. Its tail is written as it is, so it may have color.
type row struct {
	cells []string
	tail  string
}

const columnGap = "   "

func columnWidths(rows []row) []int {
	widths := make([]int, len(rows[0].cells))
	for _, r := range rows {
		for i, cell := range r.cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(plain(cell, "")))
		}
	}
	return widths
}

// table aligns rows that have the same number of cells.
func (s *screen) table(rows []row) {
	widths := columnWidths(rows)
	var b strings.Builder
	for _, r := range rows {
		for i, cell := range r.cells {
			fmt.Fprintf(&b, "%-*s%s", widths[i], plain(cell, ""), columnGap)
		}
		b.WriteString(r.tail + "\n")
	}
	s.write(b.String(), false)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
