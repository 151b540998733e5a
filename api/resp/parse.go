package resp

import (
	"bytes"
	"strconv"

	"github.com/frond-id/frond/problem"
)

// MostCommandBytes is the limit on one command, framing included.
const MostCommandBytes = 16 << 10

// parse reads the first command of in, and appends its words to args. size is 0
// while the command is incomplete.
func parse(in []byte, args [][]byte) (_ [][]byte, size int, err error) {
	window := in[:min(len(in), MostCommandBytes)]
	switch {
	case len(in) == 0:
	case in[0] == '*':
		args, size, err = parseArray(window, args)
	default:
		args, size, err = parseInline(window, args)
	}
	if size == 0 && err == nil && len(window) == MostCommandBytes {
		err = errTooLarge()
	}
	return args, size, err
}

func parseArray(in []byte, args [][]byte) (_ [][]byte, size int, err error) {
	count, at, err := parseLength(in, 0, '*')
	for ; count > 0 && at > 0; count-- {
		var length int
		if length, at, err = parseLength(in, at, '$'); at == 0 {
			break
		}
		end := at + length
		if end+2 > MostCommandBytes {
			return args, 0, errTooLarge()
		}
		if end+2 > len(in) {
			return args, 0, nil
		}
		if in[end] != '\r' || in[end+1] != '\n' {
			return args, 0, errMalformed("a string is longer than its length says")
		}
		args, at = append(args, in[at:end]), end+2
	}
	return args, at, err
}

// parseLength reads a line such as "$3\r\n". next is 0 unless it is all there.
func parseLength(in []byte, from int, mark byte) (length, next int, err error) {
	if from < len(in) && in[from] != mark {
		return 0, 0, errMalformed("each word of a command must begin with $")
	}
	for at := from + 1; at < len(in); at++ {
		switch b := in[at]; {
		case '0' <= b && b <= '9':
			if length = length*10 + int(b-'0'); length > MostCommandBytes {
				return 0, 0, errTooLarge()
			}
		case b == '\r' && at+1 == len(in):
		case b == '\r' && in[at+1] == '\n' && at > from+1:
			return length, at + 2, nil
		default:
			return 0, 0, errMalformed("a length must be digits, then CR LF")
		}
	}
	return 0, 0, nil
}

// parseInline reads a line as typed at a terminal: words, which may be quoted.
func parseInline(in []byte, args [][]byte) (_ [][]byte, size int, err error) {
	const space = " \t\r"
	line, _, whole := bytes.Cut(in, []byte("\n"))
	if !whole {
		return args, 0, nil
	}
	size = len(line) + 1
	for line = bytes.TrimPrefix(line, []byte("\ufeff")); ; {
		if line = bytes.TrimLeft(line, space); len(line) == 0 {
			return args, size, nil
		}
		var word []byte
		if line[0] == '"' || line[0] == '\'' {
			var closed bool
			if word, line, closed = unquote(line); !closed || len(line) > 0 && bytes.IndexAny(line[:1], space) != 0 {
				return args, 0, errMalformed("unbalanced quotes")
			}
		} else if end := bytes.IndexAny(line, space); end >= 0 {
			word, line = line[:end], line[end:]
		} else {
			word, line = line, nil
		}
		args = append(args, word)
	}
}

// unquote reads a quoted word. Within single quotes only \' is an escape.
func unquote(line []byte) (word, rest []byte, closed bool) {
	quote := line[0]
	for rest = line[1:]; len(rest) > 0; rest = rest[1:] {
		b := rest[0]
		if b == quote {
			return word, rest[1:], true
		}
		if b == '\\' && len(rest) > 1 && (quote == '"' || rest[1] == quote) {
			escape := string(rest[:min(len(rest), len(`\x00`))])
			if r, wide, tail, err := strconv.UnquoteChar(escape, quote); err == nil && !wide {
				b, rest = byte(r), rest[len(escape)-len(tail)-1:]
			} else {
				b, rest = rest[1], rest[1:]
			}
		}
		word = append(word, b)
	}
	return nil, nil, false
}

func errTooLarge() error {
	return problem.New(problem.TooLarge, "a command may have %d KiB at most", MostCommandBytes>>10)
}

func errMalformed(why string) error {
	return problem.New(problem.InvalidRequest, "Protocol error: %s", why)
}
