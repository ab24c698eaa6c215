package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	chartWidth = 890
	labelWidth = 450
	longestBar = 370
	headHeight = 70
	rowHeight  = 26
)

var legend = []struct {
	subject subject
	fill    string
}{{ofCore, "#8c959f"}, {ofBerth, "#0969da"}, {ofClusterPods, "#bc4c00"}}

// chart draws, as SVG, the rate of each API server under many clients.
func chart(all []*measurement) string {
	var bars []*measurement
	for _, m := range all {
		// Several heats measure core.
		repeated := slices.ContainsFunc(bars, func(bar *measurement) bool { return bar.id == m.id })
		if m.subject != ofEtcd && m.clients > 1 && !repeated {
			bars = append(bars, m)
		}
	}
	fastest := 0.0
	for _, m := range bars {
		fastest = max(fastest, m.rate)
	}
	svg := &strings.Builder{}
	fmt.Fprintf(svg,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" `+
			`font-family="sans-serif" font-size="13" fill="#1f2328">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="16" y="26" font-size="16" font-weight="bold">Bindings or claims a second</text>
`, chartWidth, headHeight+len(bars)*rowHeight+10)
	fills := map[subject]string{}
	for i, entry := range legend {
		fills[entry.subject] = entry.fill
		x := 16 + 190*i
		fmt.Fprintf(svg, `<rect x="%d" y="40" width="12" height="12" fill="%s"/><text x="%d" y="51">%s</text>`+"\n", x,
			entry.fill, x+18, entry.subject)
	}
	for i, m := range bars {
		y, width := headHeight+i*rowHeight, max(1, int(longestBar*m.rate/fastest))
		fmt.Fprintf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, labelWidth-8, y+14, html.EscapeString(m.title))
		fmt.Fprintf(svg, `<rect x="%d" y="%d" width="%d" height="18" fill="%s"/>`, labelWidth, y, width, fills[m.subject])
		fmt.Fprintf(svg, `<text x="%d" y="%d">%s</text>`+"\n", labelWidth+width+6, y+14, thousands(int(m.rate)))
	}
	return svg.String() + "</svg>\n"
}
