package render

import (
	"bytes"
	"encoding/gob"
	"fmt"
	"io"
	"os/exec"
)

// process is the parent's end of a child.
type process struct {
	command *exec.Cmd
	// setup is sent with the first message, so that the time limit covers it.
	setup   *setup
	limit   int64
	encoder *gob.Encoder
	output  *io.LimitedReader
	decoder *gob.Decoder
	stderr  head
}

func startProcess(s setup) (*process, error) {
	program, err := executable()
	if err != nil {
		return nil, fmt.Errorf("finding the program that renders charts: %w", err)
	}
	// JSON may be longer than the YAML that the child has measured.
	p := &process{command: exec.Command(program, childArgument), setup: &s, limit: 2 * s.Limits.Output}
	p.command.Env = []string{}
	p.command.Stderr = &p.stderr
	stdin, err := p.command.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := p.command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := p.command.Start(); err != nil {
		return nil, fmt.Errorf("starting the process that renders charts: %w", err)
	}
	p.output = &io.LimitedReader{R: stdout}
	p.encoder, p.decoder = gob.NewEncoder(stdin), gob.NewDecoder(p.output)
	return p, nil
}

// ask sends a call or an answer, and returns the next reply.
func (p *process) ask(message any) (reply, error) {
	var next reply
	if p.setup != nil {
		if err := p.encoder.Encode(p.setup); err != nil {
			return next, err
		}
		p.setup = nil
	}
	if err := p.encoder.Encode(message); err != nil {
		return next, err
	}
	p.output.N = p.limit
	err := p.decoder.Decode(&next)
	if err != nil && p.output.N == 0 {
		return next, pastLimit(tooMuchOutput, p.limit/2>>20)
	}
	return next, err
}

const tooMuchOutput = "the chart renders more than the limit of %d MiB"

func (p *process) kill() { _ = p.command.Process.Kill() }

// ending is how a child ended.
type ending struct {
	status      int
	outOfMemory bool
}

func (p *process) stop() ending {
	p.kill()
	_ = p.command.Wait() // The state tells.
	end := ending{status: p.command.ProcessState.ExitCode()}
	// The runtime's words for an allocation that the kernel refused.
	end.outOfMemory = end.status == exitMemory ||
		bytes.Contains(p.stderr.text, []byte("out of memory")) || bytes.Contains(p.stderr.text, []byte("cannot allocate memory"))
	return end
}

// head keeps the start of what is written to it.
type head struct{ text []byte }

func (h *head) Write(data []byte) (int, error) {
	h.text = append(h.text, data[:min(len(data), 4096-len(h.text))]...)
	return len(data), nil
}
