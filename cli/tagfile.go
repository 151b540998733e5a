package cli

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	tagFileVersion = 1
	largestTagFile = 32 << 20
	// largestEntry keeps any one tag within a request, and is far above a valid one.
	largestEntry = 8 << 10
	// mostFields bounds a mapping, whose keys the YAML library compares in pairs.
	mostFields = 100
)

// entry is one tag of a file. Its values stay text, and the node checks them.
type entry struct {
	name string
	body json.RawMessage
	// lines has the line of each field, by the name that the API gives it. That
	// of the tag itself is under "".
	lines map[string]int
}

func (e entry) lineOf(field string) int {
	outer, _, _ := strings.Cut(field, ".")
	return cmp.Or(e.lines[field], e.lines[outer], e.lines[""])
}

// mistake is a fault at a line of a file.
type mistake struct {
	line int
	text string
}

// tagFile is what could be read of a file, and what could not.
type tagFile struct {
	entries  []entry
	mistakes []mistake
}

func (f *tagFile) refuse(line int, text string, args ...any) {
	f.mistakes = append(f.mistakes, mistake{line, fmt.Sprintf(text, args...)})
}

// err lists the mistakes, and is nil if there are none.
func (f *tagFile) err(path string) error {
	if len(f.mistakes) == 0 {
		return nil
	}
	slices.SortStableFunc(f.mistakes, func(a, b mistake) int { return a.line - b.line })
	var text strings.Builder
	for _, m := range f.mistakes {
		fmt.Fprintf(&text, "\n%s, line %d: %s", path, m.line, printable(m.text))
	}
	return fmt.Errorf("nothing was changed, because of:%s", text.String())
}

// readTagFile reads YAML, or JSON, with one or more documents. Each is a list of
// tags, or holds one under "tags".
func readTagFile(in io.Reader) (*tagFile, error) {
	data, err := io.ReadAll(io.LimitReader(in, largestTagFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > largestTagFile {
		return nil, fmt.Errorf("it is larger than %d MiB; split it", largestTagFile>>20)
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data); err != nil {
		return nil, fmt.Errorf("line %d is not UTF-8; save the file as that", 1+bytes.Count(data, []byte("\n")))
	}
	roots, err := readDocuments(data)
	if err != nil {
		return nil, err
	}
	f, lists := &tagFile{}, 0
	for _, root := range roots {
		if list := f.listIn(root); list != nil {
			lists++
			for _, item := range list.Content {
				f.add(item)
			}
		}
	}
	if lists == 0 && len(f.mistakes) == 0 {
		return nil, errors.New(`it has no list "tags"; ` + "`frond tag export` shows the form")
	}
	f.refuseRepeats()
	return f, nil
}

func readDocuments(data []byte) (roots []*yaml.Node, _ error) {
	if json.Valid(data) {
		return []*yaml.Node{readJSON(data)}, nil
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, cmp.Or(jsonMistake(data), yamlMistake(err))
		}
		roots = append(roots, document.Content[0])
	}
}

func yamlMistake(err error) error {
	text := strings.TrimPrefix(err.Error(), "yaml: ")
	// The library names the line where the block around the mistake began.
	if strings.HasPrefix(text, "line ") {
		text = "at or after " + text
	}
	return fmt.Errorf("%s; it must be YAML, with plain spaces and no tabs, and quotes around text that starts with { or holds \": \"", text)
}

func (f *tagFile) listIn(root *yaml.Node) (list *yaml.Node) {
	if root.Kind == yaml.SequenceNode {
		return root
	}
	if isNull(root) {
		return nil
	}
	for _, field := range f.fieldsOf(root, "the file") {
		switch name := field.name; {
		case name == "tags" && (field.value.Kind == yaml.SequenceNode || isNull(field.value)):
			list = field.value
		case name == "tags":
			f.refuse(field.line, `tags must be a list, each item of which begins with "- biz_tag:"`)
		case name == "version" && field.value.Value != strconv.Itoa(tagFileVersion):
			f.refuse(field.line, "version is %.20q, and this release reads version %d", field.value.Value, tagFileVersion)
		// `frond tag list --json` writes next and total, and x- is a place for anchors.
		case name != "version" && name != "next" && name != "total" && !strings.HasPrefix(name, "x-"):
			f.refuse(field.line, `unknown field %.60q; tags go in a list under "tags"`, name)
		}
	}
	return list
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

type field struct {
	name  string
	line  int
	value *yaml.Node
}

// fieldsOf returns a mapping's fields, with aliases followed and merges made.
func (f *tagFile) fieldsOf(mapping *yaml.Node, what string) (fields []field) {
	if resolve(mapping).Kind != yaml.MappingNode {
		f.refuse(mapping.Line, `%s must be made of lines such as "name: value", with a space after each colon`, what)
		return nil
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(resolve(mapping).Content, 2) {
		key := pair[0]
		if len(lines) == mostFields {
			f.refuse(key.Line, `%s has more than %d fields; tags go in a list under "tags"`, what, mostFields)
			return nil
		}
		if first, repeated := lines[fieldName(key.Value)]; repeated {
			f.refuse(key.Line, `%.60q is given twice, first on line %d; does a tag lack its "- "?`, key.Value, first)
			return nil
		}
		lines[fieldName(key.Value)] = key.Line
	}
	var values map[string]yaml.Node
	if err := mapping.Decode(&values); err != nil {
		f.refuse(mapping.Line, "%s cannot be read: %s", what, strings.Join(strings.Fields(err.Error()), " "))
		return nil
	}
	for name, value := range values {
		fields = append(fields, field{fieldName(name), cmp.Or(lines[fieldName(name)], value.Line), resolve(&value)})
	}
	slices.SortFunc(fields, func(a, b field) int { return cmp.Or(a.line-b.line, strings.Compare(a.name, b.name)) })
	return fields
}

// fieldName also takes a field as its flag is spelt.
func fieldName(written string) string {
	name := strings.ToLower(strings.TrimSpace(written))
	if strings.HasPrefix(name, "x-") {
		return name
	}
	return strings.ReplaceAll(name, "-", "_")
}

func resolve(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func (f *tagFile) add(item *yaml.Node) {
	if isNull(item) {
		return
	}
	e, known := entry{lines: map[string]int{"": item.Line}}, len(f.mistakes)
	if e.body = f.object(&e, item, ""); len(e.body) > largestEntry {
		f.refuse(item.Line, "the tag takes more than %d KiB", largestEntry>>10)
	}
	if len(f.mistakes) == known {
		f.entries = append(f.entries, e)
	}
}

// object turns a tag, or its format, into JSON.
func (f *tagFile) object(e *entry, mapping *yaml.Node, path string) json.RawMessage {
	fields := object{}
	for _, field := range f.fieldsOf(mapping, cmp.Or(strings.TrimSuffix(path, "."), "a tag")) {
		name, value := path+field.name, field.value
		switch e.lines[name] = field.line; {
		case isNull(value):
			fields[field.name] = json.RawMessage("null")
		case name == "format":
			fields[field.name] = f.object(e, value, "format.")
		case value.Kind != yaml.ScalarNode:
			f.refuse(field.line, "%.60q must be one value; put text that starts with { or [ in quotes", name)
		case len(value.Value) > largestEntry:
			f.refuse(field.line, "%.60q takes more than %d KiB", name, largestEntry>>10)
		case name == "biz_tag":
			e.name, fields[field.name] = value.Value, encode(value.Value)
		case value.ShortTag() == "!!int" && slices.Contains([]string{"max_id", "step", "max_step", "max_value", "format.start"}, name):
			fields[field.name] = encode(strings.ReplaceAll(value.Value, "_", ""))
		default:
			fields[field.name] = encode(value.Value)
		}
	}
	return encode(fields)
}

// refuseRepeats looks across the whole file, of which a node sees only a part at a time.
func (f *tagFile) refuseRepeats() {
	first := map[string]entry{}
	f.entries = slices.DeleteFunc(f.entries, func(e entry) bool {
		other, repeated := first[strings.ToLower(e.name)]
		if repeated = repeated && e.name != ""; repeated {
			f.refuse(e.lineOf("biz_tag"), "tag %.140q comes twice, first as %.140q on line %d", e.name, other.name, other.lineOf("biz_tag"))
		} else {
			first[strings.ToLower(e.name)] = e
		}
		return repeated
	})
}
