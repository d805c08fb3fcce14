package chart

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"
)

const (
	maxIndex = 256 << 20
	// maxEntries bounds one chart's share of an index, which is all that is parsed.
	maxEntries = 8 << 20
)

var (
	errNoIndex     = errors.New("it is not the index of a chart repository")
	errManyEntries = fmt.Errorf("the chart's entries are larger than the limit of %d MiB", maxEntries>>20)
)

// indexEntry is one version of a chart.
type indexEntry struct {
	Version string   `json:"version"`
	URLs    []string `json:"urls"`
	Digest  string   `json:"digest"`
}

// inIndex finds a chart in an HTTP repository.
func (c *client) inIndex(ctx context.Context, repository *url.URL, ref Ref) (archiveAt, error) {
	trusted := []string{origin(repository)}
	c.trusts = func(address *url.URL) bool { return slices.Contains(trusted, origin(address)) }
	index := repository.JoinPath("index.yaml")
	var entries []indexEntry
	if err := c.get(ctx, index, func(body io.Reader) (err error) {
		entries, err = readIndex(limited(body, "it", maxIndex), ref.Name)
		return err
	}); err != nil {
		return archiveAt{}, fmt.Errorf("index.yaml: %w", err)
	}
	entries = slices.DeleteFunc(entries, func(e indexEntry) bool { return len(e.URLs) == 0 })
	if len(entries) == 0 {
		return archiveAt{}, errors.New("the repository has no chart of that name")
	}
	versions := make([]string, len(entries))
	for i, entry := range entries {
		versions[i] = entry.Version
	}
	version, err := choose(ref.Version, versions)
	if err != nil {
		return archiveAt{}, err
	}
	entry := entries[slices.Index(versions, version)]
	address, err := index.Parse(entry.URLs[0])
	if err != nil {
		return archiveAt{}, fmt.Errorf("index.yaml has no valid URL for version %.100q", version)
	}
	if address.Scheme == "oci" {
		return c.inListedRegistry(ctx, address, version, ref)
	}
	if origin(address) == origin(repository) {
		address.RawQuery = cmp.Or(address.RawQuery, repository.RawQuery)
	} else if ref.PassCredentials {
		trusted = append(trusted, origin(address))
	}
	found := archiveAt{download: c.downloader(address)}
	if sum := digest.Digest("sha256:" + strings.TrimPrefix(entry.Digest, "sha256:")); sum.Validate() == nil {
		found.digest = sum
	}
	return found, nil
}

// inListedRegistry follows an index's entry of the form oci://host/path/name:tag.
func (c *client) inListedRegistry(ctx context.Context, address *url.URL, version string, ref Ref) (archiveAt, error) {
	c.trusts = nil
	if !ref.PassCredentials {
		c.secret = nil
	}
	name, tag, _ := strings.Cut(strings.TrimPrefix(address.Path, "/"), ":")
	return c.inRegistry(ctx, &url.URL{Host: address.Host}, Ref{Name: name, Version: cmp.Or(tag, version)})
}

func origin(address *url.URL) string { return address.Scheme + "://" + strings.ToLower(address.Host) }

// readIndex returns one chart's entries. A public index has tens of megabytes, and
// parsing takes twenty times that, so the other charts are skipped as they stream by.
func readIndex(body io.Reader, name string) ([]indexEntry, error) {
	reader := bufio.NewReader(body)
	start, err := reader.Peek(64)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.HasPrefix(start, []byte("\uFEFF")) {
		_, _ = reader.Discard(3) // Peek has buffered them.
		start = start[3:]
	}
	if bytes.HasPrefix(bytes.TrimSpace(start), []byte("{")) {
		return readJSONIndex(reader, name)
	}
	excerpt, err := yamlExcerpt(reader, name)
	if err != nil {
		return nil, err
	}
	var index struct {
		Entries map[string][]indexEntry `json:"entries"`
	}
	if len(excerpt) == 0 || yaml.Unmarshal(excerpt, &index) != nil {
		return nil, errNoIndex
	}
	return index.Entries[name], nil
}

// yamlExcerpt returns the line "entries:" and the lines of one chart below it.
func yamlExcerpt(body io.Reader, name string) (excerpt []byte, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxEntries)
	var inEntries, keep bool
	chartIndent := 0
	for lines.Scan() {
		line := lines.Bytes()
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		key, _, _ := bytes.Cut(text, []byte(":"))
		switch {
		case len(text) == 0 || text[0] == '#' || text[0] == '-':
		case indent == 0:
			inEntries = string(bytes.Trim(key, `"'`)) == "entries"
			keep = inEntries
		case inEntries && (chartIndent == 0 || indent == chartIndent):
			chartIndent, keep = indent, string(bytes.Trim(key, `"'`)) == name
		}
		if keep {
			excerpt = append(append(excerpt, line...), '\n')
		}
		if len(excerpt) > maxEntries {
			return nil, errManyEntries
		}
	}
	return excerpt, lines.Err()
}

func readJSONIndex(body io.Reader, name string) (entries []indexEntry, err error) {
	// The decoder holds one whole value, so each gets a limit of its own.
	window := &io.LimitedReader{R: body, N: maxEntries}
	decoder := json.NewDecoder(window)
	skip := func() error { return decoder.Decode(new(json.RawMessage)) }
	err = eachMember(decoder, func(key string) error {
		if key != "entries" {
			return skip()
		}
		return eachMember(decoder, func(key string) error {
			window.N = maxEntries
			if key != name {
				return skip()
			}
			return decoder.Decode(&entries)
		})
	})
	switch {
	case err == nil || errors.Is(err, ErrUnavailable):
		return entries, err
	case window.N == 0:
		return nil, errManyEntries
	}
	return nil, errNoIndex
}

// eachMember walks a JSON object. visit must read the member's value.
func eachMember(decoder *json.Decoder, visit func(key string) error) error {
	if token, err := decoder.Token(); err != nil || token != json.Delim('{') {
		return cmp.Or(err, errNoIndex)
	}
	for decoder.More() {
		token, err := decoder.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if err := visit(key); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}
