package config

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fileLayer reads a YAML file. Values stay text, so that they are parsed as the
// environment's are, and a token such as 0123 keeps its zero.
func fileLayer(path string) (layer, error) {
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	return parseFile(path, text)
}

func parseFile(path, text string) (layer, error) {
	file := yamlFile{path: path, known: keys(), values: layer{}}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return file.values, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if err := file.readSection("", document.Content[0]); err != nil {
			return nil, err
		}
	}
}

type yamlFile struct {
	path   string
	known  []string
	values layer
}

func (f yamlFile) origin(node *yaml.Node) string {
	return fmt.Sprintf("%s, line %d", f.path, node.Line)
}

func (f yamlFile) readSection(prefix string, section *yaml.Node) error {
	if section.Tag == "!!null" {
		return nil
	}
	if section.Kind != yaml.MappingNode {
		return fmt.Errorf("%s: expected settings of the form \"%sname: value\"", f.origin(section), prefix)
	}
	for pair := range slices.Chunk(section.Content, 2) {
		key, origin := prefix+strings.ToLower(strings.ReplaceAll(strings.TrimSpace(pair[0].Value), "-", "_")), f.origin(pair[0])
		if slices.ContainsFunc(f.known, func(known string) bool { return strings.HasPrefix(known, key+".") }) {
			if err := f.readSection(key+".", pair[1]); err != nil {
				return err
			}
			continue
		}
		if !slices.Contains(f.known, key) {
			return fmt.Errorf("%s: unknown setting %.60q; `frond serve --help` lists them", origin, key)
		}
		if earlier, repeated := f.values[key]; repeated {
			return fmt.Errorf("%s: %s is already set at %s", origin, key, earlier.origin)
		}
		text, ok := flatten(key, pair[1])
		if !ok {
			return fmt.Errorf("%s: %s must be a single value", origin, key)
		}
		f.values[key] = value{text, origin}
	}
	return nil
}

// flatten returns a value as the environment would spell it.
func flatten(key string, node *yaml.Node) (text string, ok bool) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	var items []string
	for _, item := range node.Content {
		if item.Kind != yaml.ScalarNode {
			return "", false
		}
		items = append(items, item.Value)
	}
	switch {
	case node.Tag == "!!null":
		return "", true
	case node.Kind == yaml.ScalarNode:
		return strings.TrimSpace(node.Value), true
	case node.Kind == yaml.SequenceNode:
		return strings.Join(items, ","), slices.ContainsFunc(new(Config).settings(), func(s setting) bool { return s.key == key && s.list })
	}
	var pairs []string
	for pair := range slices.Chunk(items, 2) {
		pairs = append(pairs, pair[0]+"="+pair[1])
	}
	return strings.Join(pairs, ","), key == "snowflake.business"
}
