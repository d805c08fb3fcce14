package terminal

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProgressIsOneLineThatIsErased(t *testing.T) {
	screen, out := io.Pipe()
	p := &Progress{out: out, width: 16, began: time.Now().Add(-time.Hour)}
	p.Show("replaced")
	p.Show("a\nb and more than fits")
	lines := bufio.NewReader(screen)
	_, err := lines.ReadString('K')
	require.NoError(t, err)
	go func() {
		p.Clear()
		_ = out.Close()
	}()
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	assert.Regexp(t, `(^|K)\[1h0m\ds\] a\\nb a\r\x1b\[K$`, string(rest))
}

func TestProgressIsSilentOffATerminal(t *testing.T) {
	var out strings.Builder
	p := NewProgress(&out)
	p.Show("working")
	p.Clear()
	assert.Empty(t, out.String())
}
