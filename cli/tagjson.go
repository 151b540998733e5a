package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// jsonReader reads valid JSON as a YAML tree. The YAML library refuses some of
// JSON's escapes and characters, and takes others for the end of a line.
type jsonReader struct {
	data    []byte
	decoder *json.Decoder
	line    int
}

func readJSON(data []byte) *yaml.Node {
	r := jsonReader{data, json.NewDecoder(bytes.NewReader(data)), 1}
	r.decoder.UseNumber()
	return r.next()
}

// next returns the next key or value, and nil at the end of an object or a list.
func (r *jsonReader) next() *yaml.Node {
	from := r.decoder.InputOffset()
	token, _ := r.decoder.Token() // valid JSON has no errors
	r.line += bytes.Count(r.data[from:r.decoder.InputOffset()], []byte("\n"))
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token {
	case json.Delim('}'), json.Delim(']'):
		return nil
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	case nil:
		node.Value = "null"
		return node
	default:
		node.Tag, node.Value = "!!str", fmt.Sprint(token)
		return node
	}
	for item := r.next(); item != nil; item = r.next() {
		node.Content = append(node.Content, item)
	}
	return node
}

// jsonMistake says where a file that begins as JSON goes wrong, and is nil for any other.
func jsonMistake(data []byte) error {
	syntax, wrong := errors.AsType[*json.SyntaxError](json.Unmarshal(data, new(json.RawMessage)))
	if !wrong || !regexp.MustCompile(`^[\s\[]*\{\s*"`).Match(data) {
		return nil
	}
	return fmt.Errorf("line %d: %w; it begins as JSON, so it must all be", 1+bytes.Count(data[:syntax.Offset-1], []byte("\n")), syntax)
}
