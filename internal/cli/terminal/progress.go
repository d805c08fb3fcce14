package terminal

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const (
	redrawEvery = 100 * time.Millisecond
	eraseLine   = "\r\x1b[K"
)

// Progress is one line that says what a long command is doing, and for how long it has run. It is safe for concurrent use.
type Progress struct {
	out   io.Writer
	width int
	began time.Time

	mu   sync.Mutex
	text string
	// redraw is nil while there is no line.
	redraw *time.Timer
}

// NewProgress returns a Progress that writes nothing unless w is a terminal.
func NewProgress(w io.Writer) *Progress {
	file, ok := w.(*os.File)
	if !ok || !Is(w) || os.Getenv("TERM") == "dumb" {
		return &Progress{}
	}
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 {
		width = 80
	}
	return &Progress{out: w, width: width, began: time.Now()}
}

// Show replaces the line's text. It is cheap, as the line is drawn only ten times a second.
func (p *Progress) Show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text = text
	if p.out != nil && p.redraw == nil {
		p.redraw = time.AfterFunc(redrawEvery, p.draw)
	}
}

// Clear removes the line until the next Show. Call it before printing anything else.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.redraw != nil {
		p.redraw.Stop()
		p.redraw = nil
		_, _ = io.WriteString(p.out, eraseLine)
	}
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.redraw == nil {
		return
	}
	line := []rune(fmt.Sprintf("[%s] %s", time.Since(p.began).Truncate(time.Second), Printable(p.text)))
	// A line that wraps could not be erased.
	_, _ = io.WriteString(p.out, eraseLine+string(line[:min(len(line), p.width-1)]))
	p.redraw.Reset(redrawEvery)
}
