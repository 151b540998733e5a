package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlFile is the values in a YAML file. They stay text, so that they are parsed
// as the environment's are, and a token such as 0123 keeps its zero.
type yamlFile struct {
	path     string
	settings []setting
	values   layer
	tokens   *yaml.Node
}

func newYAMLFile(path string, settings []setting) *yamlFile {
	return &yamlFile{path: path, settings: settings, values: layer{}}
}

func (f *yamlFile) parse(text string) error {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s: %w; from there on, look for a tab, a no-break space, a ``` line, or a value that starts with * or @ and needs quotes", f.path, err)
		}
		if err := f.readSection("", document.Content[0]); err != nil {
			return err
		}
	}
}

func (f *yamlFile) origin(node *yaml.Node) string {
	return fmt.Sprintf("%s, line %d", f.path, node.Line)
}

func (f *yamlFile) readSection(prefix string, section *yaml.Node) error {
	if section.Tag == "!!null" {
		return nil
	}
	if section.Kind != yaml.MappingNode {
		return fmt.Errorf("%s: expected settings of the form \"%sname: value\"", f.origin(section), prefix)
	}
	for pair := range slices.Chunk(section.Content, 2) {
		key := prefix + strings.ToLower(strings.ReplaceAll(strings.TrimSpace(pair[0].Value), "-", "_"))
		if err := f.readKey(key, f.origin(pair[0]), cmp.Or(pair[1].Alias, pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func (f *yamlFile) readKey(key, origin string, node *yaml.Node) error {
	known := keys(f.settings)
	if slices.ContainsFunc(known, func(known string) bool { return strings.HasPrefix(known, key+".") }) {
		return f.readSection(key+".", node)
	}
	if earlier, repeated := f.values[key]; repeated {
		return fmt.Errorf("%s: %s is already set at %s", origin, key, earlier.origin)
	}
	if key == tokensKey {
		f.tokens, f.values[key] = node, value{origin: origin}
		return nil
	}
	if !slices.Contains(known, key) {
		return fmt.Errorf("%s: unknown setting %.60q; docs/settings.md lists them", origin, key)
	}
	v, flat := flatten(node)
	isList := slices.ContainsFunc(f.settings, func(s setting) bool { return s.key == key && s.list })
	switch {
	case node.Kind != yaml.ScalarNode && !isList:
		return fmt.Errorf("%s: %s must be a single value", origin, key)
	case !flat, node.Kind == yaml.MappingNode && key != "snowflake.business":
		return fmt.Errorf("%s: %s must be a list of single values", origin, key)
	}
	v.origin = origin
	f.values[key] = v
	return nil
}

// flatten returns a value as text, with a line for each item.
func flatten(node *yaml.Node) (v value, ok bool) {
	for i, item := range node.Content {
		if item = cmp.Or(item.Alias, item); item.Kind != yaml.ScalarNode {
			return v, false
		}
		if text := strings.TrimSpace(item.Value); node.Kind == yaml.MappingNode && i%2 == 1 {
			v.items[i/2] += "=" + text
		} else {
			v.items = append(v.items, text)
		}
	}
	if node.Tag != "!!null" {
		v.text = node.Value + strings.Join(v.items, "\n")
	}
	return v, true
}
