package format

import (
	"strings"
	"unicode/utf8"
)

const longestTemplate = 96

// The parts of a template that are filled in.
const (
	yearPart      = "{YYYY}"
	shortYearPart = "{YY}"
	monthPart     = "{MM}"
	dayPart       = "{DD}"
	counterPart   = "{N}"
	checkPart     = "{C}"
)

// part is fixed text, or one of the names above, and the bytes it takes in an ID.
type part struct {
	text      string
	at, width int
}

func (p part) fixed() bool { return p.text[0] != '{' }

// in returns the part's place in an ID.
func (p part) in(id []byte) []byte { return id[p.at : p.at+p.width] }

type template []part

func (t template) width() int { return t[len(t)-1].at + t[len(t)-1].width }

// prints reports whether every ID has the byte c at a place.
func (t template) prints(c byte, at int) bool {
	for _, p := range t {
		if at < p.at+p.width {
			return p.fixed() && p.text[at-p.at] == c
		}
	}
	return false
}

func parseTemplate(text string, digits int) (template, error) {
	if utf8.RuneCountInString(text) > longestTemplate {
		return nil, invalid("template", "may have up to %d characters", longestTemplate)
	}
	var parts template
	for rest, at := text, 0; rest != ""; {
		p := part{text: firstPart(rest), at: at}
		switch p.text {
		case yearPart, shortYearPart, monthPart, dayPart, checkPart:
			p.width = len(p.text) - len("{}")
		case counterPart:
			p.width = digits
		default:
			if strings.ContainsAny(p.text, "{}") {
				return nil, invalid("template", "has %.40q; its parts are {YYYY}, {YY}, {MM}, {DD}, {C} and {N}, whose width is format.digits", p.text)
			}
			if strings.ContainsFunc(p.text, unfitForTemplate) {
				return nil, invalid("template", "may hold letters, digits, spaces and the signs / - _ . : # + @, not %.40q", p.text)
			}
			p.width = len(p.text)
		}
		parts, rest, at = append(parts, p), rest[len(p.text):], at+p.width
	}
	switch counters := strings.Count(text, counterPart); {
	case counters == 0:
		return nil, invalid("template", "would print one ID twice: it needs {N}, the counter")
	case counters > 1:
		return nil, invalid("template", "may have only one {N}")
	case strings.Count(text, checkPart) > 1:
		return nil, invalid("template", "may have only one {C}")
	}
	return parts, nil
}

func unfitForTemplate(r rune) bool { return unfitForPrefix(r) && r != '/' && r != ' ' }

// firstPart returns the name in braces, or the fixed text, that text begins with.
func firstPart(text string) string {
	end := strings.IndexByte(text, '{')
	if end == 0 {
		end = strings.IndexByte(text, '}') + 1
	}
	if end <= 0 {
		return text
	}
	return text[:end]
}

func upperParts(text string) string {
	var out strings.Builder
	for text != "" {
		p := firstPart(text)
		if text = text[len(p):]; p[0] == '{' {
			p = strings.ToUpper(p)
		}
		out.WriteString(p)
	}
	return out.String()
}
