package render

import (
	"encoding/gob"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/backflow-dev/backflow/internal/object"
)

// The entry is here and not in main, so that every program which can start a child can be one, tests included.
func init() {
	if len(os.Args) == 2 && os.Args[1] == childArgument {
		serve(gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout))
	}
}

// child is the process that runs templates.
type child struct {
	decoder *gob.Decoder
	encoder *gob.Encoder
}

// serve answers calls until the parent goes. It never returns.
func serve(decoder *gob.Decoder, encoder *gob.Encoder) {
	// Helm's warnings quote values.
	log.SetOutput(io.Discard)
	time.Local = time.UTC
	// One processor renders, and one is left for the watchdog and the collector.
	runtime.GOMAXPROCS(2)

	c := child{decoder: decoder, encoder: encoder}
	var s setup
	c.receive(&s)
	debug.SetGCPercent(300)
	debug.SetMemoryLimit(s.Limits.Memory / 2)
	unconfined := confine(s.Limits.Memory)
	engine := newEngine(s, c.lookup)
	for {
		var next call
		c.receive(&next)
		if unconfined != nil {
			c.send(reply{Failure: &failure{Safe: true, Message: fmt.Sprintf("charts are not rendered without a sandbox: %v", unconfined)}})
			continue
		}
		done := make(chan struct{})
		go watch(s.Limits, done)
		last := engine.answer(next)
		close(done)
		c.send(last)
	}
}

func (c child) receive(message any) {
	if c.decoder.Decode(message) != nil {
		os.Exit(0)
	}
}

func (c child) send(r reply) {
	if c.encoder.Encode(r) != nil {
		os.Exit(0)
	}
}

func (c child) lookup(apiVersion, kind, namespace, name string) object.Map {
	c.send(reply{Query: &query{APIVersion: apiVersion, Kind: kind, Namespace: namespace, Name: name}})
	var a answer
	c.receive(&a)
	if a.Found == "" {
		return object.Map{}
	}
	return a.Found.Object()
}

// watch ends the process past a limit. The parent keeps the time too, but may itself have been killed.
func watch(limits Limits, done <-chan struct{}) {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	deadline := time.After(limits.Time)
	tick := time.Tick(5 * time.Millisecond)
	for {
		select {
		case <-done:
			return
		case <-deadline:
			os.Exit(exitTime)
		case <-tick:
			metrics.Read(samples)
			if samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(limits.Memory) {
				os.Exit(exitMemory)
			}
		}
	}
}

// decodeValues reads every number as a float64, as Helm does.
func decodeValues(content object.Content) (object.Map, error) {
	values := object.Map{}
	if content == "" {
		return values, nil
	}
	return values, json.Unmarshal([]byte(content), &values)
}
