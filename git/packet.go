package git

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
)

const (
	flushPacket = "0000"
	agent       = "backflow"

	bandData     = 1
	bandProgress = 2
	bandError    = 3
)

var (
	errHungUp  = errors.New("the server hung up")
	errGarbled = errors.New("the reply is cut short, or is not Git's protocol")
)

func writePacket(w *bytes.Buffer, line string) { fmt.Fprintf(w, "%04x%s", len(line)+4, line) }

// packetReader reads Git's length-prefixed packets, up to a limit.
type packetReader struct {
	scanner     *pktline.Scanner
	read, limit int64
}

func newPacketReader(r io.Reader, limit int64) *packetReader {
	return &packetReader{scanner: pktline.NewScanner(r), limit: limit}
}

// next returns a packet, which is good until the next call, and empty for a flush.
func (r *packetReader) next() ([]byte, error) {
	if r.scanner.Scan() {
		if r.read += int64(len(r.scanner.Bytes())); r.read > r.limit {
			return nil, fetchTooLarge(r.limit)
		}
		return r.scanner.Bytes(), nil
	}
	switch err := r.scanner.Err(); {
	case err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errHungUp
	case errors.Is(err, pktline.ErrInvalidPktLen):
		return nil, errGarbled
	default:
		return nil, err
	}
}

func fetchTooLarge(limit int64) error {
	return fmt.Errorf("%w: a fetch is limited to %s GiB", ErrTooLarge, strconv.FormatFloat(float64(limit)/(1<<30), 'g', 3, 64))
}

// bandReader reads the data band of a reply, up to its flush.
type bandReader struct {
	packets  *packetReader
	messages serverText
	pending  []byte
	started  bool
	err      error
}

func (r *bandReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.err = r.advance()
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func (r *bandReader) advance() error {
	packet, err := r.packets.next()
	switch {
	case err != nil:
		return err
	case len(packet) == 0 && r.started:
		return io.EOF
	case len(packet) == 0:
	case packet[0] == bandData:
		r.pending, r.started = packet[1:], true
	case packet[0] == bandProgress:
		_, _ = r.messages.Write(packet[1:])
	case packet[0] == bandError:
		return fmt.Errorf("the server failed: %s %s", packet[1:], r.messages.String())
	case r.started:
		return errGarbled
	}
	// What comes before the bands, a fetch's shallow and ACK lines, follows from the pack.
	return nil
}
