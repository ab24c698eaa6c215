package plugin

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
)

const (
	maxBarWidth, minBarWidth = 20, 5
	minNameWidth             = 11
	percentWidth             = len(" 100%")
)

// meter is a line of top's table. It ends in a bar, if it has a share, and then its note.
type meter struct {
	cells []string
	share *float64
	note  string
}

// meters fits a table to the screen by shortening the bars. A terminal then loses the middle of long names too.
func (s *screen) meters(meters []meter) {
	rows := make([]row, len(meters))
	var tailWidth int
	for i, m := range meters {
		rows[i] = row{m.cells, m.note}
		if m.share != nil {
			tailWidth = max(tailWidth, percentWidth+len(m.note))
		} else {
			tailWidth = max(tailWidth, len(m.note)-minBarWidth)
		}
	}
	widths := columnWidths(rows)
	room := s.width() - tailWidth
	for _, width := range widths {
		room -= width + len(columnGap)
	}
	for i, m := range meters {
		if m.share != nil {
			rows[i].tail = s.bar(*m.share, min(max(room, minBarWidth), maxBarWidth)) + m.note
		}
		if s.terminal && room < minBarWidth {
			m.cells[0] = elide(m.cells[0], max(widths[0]+room-minBarWidth, minNameWidth))
		}
	}
	s.table(rows)
}

// elide keeps both ends of a name, since either may be what tells it from the others.
func elide(name string, width int) string {
	const dots = "..."
	if utf8.RuneCountInString(name) <= width {
		return name
	}
	runes, kept := []rune(name), width-len(dots)
	return string(runes[:kept-kept/2]) + dots + string(runes[len(runes)-kept/2:])
}

// bar looks empty or full only when it is. The share passes 1 on a host that has shrunk.
func (s *screen) bar(share float64, width int) string {
	filled, percent := int(math.Round(min(share, 1)*float64(width))), math.Round(share*100)
	if share > 0 && share < 1 {
		filled, percent = min(max(filled, 1), width-1), min(max(percent, 1), 99)
	}
	label := fmt.Sprintf(" %3.0f%%", percent)
	if percent > 999 {
		label = " over"
	}
	c := green
	if share >= 0.9 {
		c = red
	} else if share >= 0.7 {
		c = yellow
	}
	full, empty := "#", "."
	if s.unicode() {
		full, empty = "█", "░"
	}
	return s.paint(c, strings.Repeat(full, filled)) + strings.Repeat(empty, width-filled) + label
}
