// Command plot draws the output of make bench, from standard input, as an SVG chart.
package main

import (
	"bufio"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

var (
	syncRow = regexp.MustCompile(`^BenchmarkSync/(\S+)-\d+\s`)
	figure  = regexp.MustCompile(`([\d.]+) (edit-p50\S*)-ms`)
)

type row struct {
	size    string
	figures map[string]float64
}

func main() {
	var rows []row
	longest := 0.0
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		name := syncRow.FindStringSubmatch(lines.Text())
		if name == nil {
			continue
		}
		r := row{size: strings.ReplaceAll(name[1], "-", " "), figures: map[string]float64{}}
		for _, match := range figure.FindAllStringSubmatch(lines.Text(), -1) {
			r.figures[match[2]], _ = strconv.ParseFloat(match[1], 64)
			longest = max(longest, r.figures[match[2]])
		}
		rows = append(rows, r)
	}
	if longest == 0 {
		fmt.Fprintln(os.Stderr, "plot: the input has no results of BenchmarkSync")
		os.Exit(1)
	}
	const left, width, step = 190, 360, 48
	fmt.Printf(`<svg xmlns="http://www.w3.org/2000/svg" width="700" height="%d" font-family="sans-serif" font-size="13">`+"\n", 48+step*len(rows))
	fmt.Println(`<rect width="100%" height="100%" fill="white"/>`)
	fmt.Println(`<text x="10" y="22" font-weight="bold">Median time until the commit is on the remote, by number of objects</text>`)
	for i, r := range rows {
		top := 40 + step*i
		fmt.Printf(`<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-8, top+22, r.size)
		for j, bar := range []struct{ figure, colour, label string }{{"edit-p50", "#1f6feb", "backflow"}, {"edit-p50-floor", "#9aa4af", "git push"}} {
			length, y := width*r.figures[bar.figure]/longest, top+18*j
			fmt.Printf(`<rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/><text x="%.0f" y="%d">%s %.0f ms</text>`+"\n",
				left, y, length, bar.colour, left+length+6, y+13, bar.label, r.figures[bar.figure])
		}
	}
	fmt.Println("</svg>")
}
