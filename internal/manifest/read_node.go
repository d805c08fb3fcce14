package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// read returns the chunk's syntax tree and value, or a Fault. Both are nil for
// an empty chunk. The lines in the tree are those of the file.
func (c yamlChunk) read(text string, expanded *int) (*yaml.Node, any, error) {
	node, err := c.parse(text[c.body:c.end])
	if node == nil {
		return nil, nil, err
	}
	value, err := yamlDecoder{expanded: expanded}.value(node)
	return node, value, err
}

func (c yamlChunk) parse(body string) (*yaml.Node, error) {
	switch {
	case c.conflictLine != 0:
		return nil, Fault{c.conflictLine, "the file holds an unresolved merge conflict"}
	case !utf8.ValidString(body):
		valid := 0
		for _, r := range body {
			if !strings.HasPrefix(body[valid:], string(r)) {
				break
			}
			valid += utf8.RuneLen(r)
		}
		return nil, Fault{c.line + textLineCount(body[:valid]), "the text is not UTF-8: save the file as UTF-8"}
	case skipYAMLTrivia(body, 0) == len(body):
		return nil, nil
	case c.json:
		return (&jsonScanner{text: body, line: c.line}).node(), nil
	}
	node, err := parseYAMLNode(body)
	if err != nil {
		return nil, Fault{c.line + yamlErrorLine(body, err), yamlErrorMessage(err)}
	}
	shiftYAMLLines(node, c.line-2)
	return node, nil
}

// parseYAMLNode counts lines from 2, because the library takes the first line
// of its input for "no position".
func parseYAMLNode(body string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader("\n" + body))
	var document, extra yaml.Node
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	if err := decoder.Decode(&extra); !errors.Is(err, io.EOF) {
		return nil, errors.New("unexpected text after the document: check the indentation, or add ---")
	}
	return document.Content[0], nil
}

func shiftYAMLLines(node *yaml.Node, by int) {
	node.Line += by
	for _, child := range node.Content {
		shiftYAMLLines(child, by)
	}
}

var yamlErrorPrefix = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)

// yamlErrorLine counts the lines before the error. The library names the line
// where the enclosing block starts, so this looks for the shortest text that
// fails in the same way, unless that would take long.
func yamlErrorLine(body string, err error) int {
	if len(body) > 256<<10 {
		line, _ := strconv.Atoi(yamlErrorPrefix.FindStringSubmatch(err.Error())[1])
		return max(line-2, 0)
	}
	var ends []int
	for pos := 0; pos < len(body); {
		pos = textNextLine(body, pos)
		ends = append(ends, pos)
	}
	return sort.Search(len(ends)-1, func(i int) bool {
		_, other := parseYAMLNode(body[:ends[i]])
		return other != nil && other.Error() == err.Error()
	})
}

func yamlErrorMessage(err error) string {
	message := yamlErrorPrefix.ReplaceAllString(err.Error(), "")
	switch {
	case strings.HasPrefix(message, "unknown anchor"): // the only message that quotes the file
		return "an alias names no anchor: put a value that starts with * in quotes"
	case strings.HasPrefix(message, "exceeded max depth"):
		return yamlTooDeep
	case strings.HasPrefix(message, "did not find expected key"), strings.HasPrefix(message, "did not find expected '-'"):
		message += ": check the indentation and the quotes"
	case strings.HasPrefix(message, "found character that cannot start"):
		message += ": indent with spaces, and quote a value that starts with @, % or `"
	}
	return "invalid YAML: " + message
}

// jsonScanner makes the same tree of valid JSON, not all of which the YAML
// library accepts: surrogate pairs, long keys and leading tabs, for example.
type jsonScanner struct {
	text      string
	pos, line int
}

// node returns the next value, or nil at the end of a collection.
func (s *jsonScanner) node() *yaml.Node {
	start := s.pos
	for isYAMLSpace(s.text[s.pos]) || s.text[s.pos] == ',' || s.text[s.pos] == ':' {
		s.pos++
	}
	s.line += textLineCount(s.text[start:s.pos])
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: s.line}
	start = s.pos
	s.pos++
	switch c := s.text[start]; c {
	case '}', ']':
		return nil
	case '{', '[':
		node.Kind, node.Style = yaml.MappingNode, yaml.FlowStyle
		if c == '[' {
			node.Kind = yaml.SequenceNode
		}
		for child := s.node(); child != nil; child = s.node() {
			node.Content = append(node.Content, child)
		}
	case '"':
		s.pos = yamlQuotedEnd(s.text, start, true)
		node.Style, node.Value = yaml.DoubleQuotedStyle, s.text[start+1:s.pos-1]
		if strings.Contains(node.Value, `\`) {
			_ = json.Unmarshal([]byte(s.text[start:s.pos]), &node.Value) // the chunk is valid JSON
		} else {
			node.Value = strings.Clone(node.Value) // a name must not keep its whole file in memory
		}
	default:
		s.pos = start + strings.IndexAny(s.text[start:], ",]} \t\r\n")
		node.Value = s.text[start:s.pos]
	}
	return node
}
