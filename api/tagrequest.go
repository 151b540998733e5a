package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/frond-id/frond/service/format"
	"github.com/frond-id/frond/service/tag"
)

// tagRequest is the body of a POST or a PATCH.
type tagRequest struct {
	name *string
	tag.Fields
}

// fieldReaders maps the name of each field of an object to what reads its value.
type fieldReaders map[string]func(name string, value json.RawMessage) error

func readTagRequest(c *gin.Context) (tagRequest, error) {
	body, err := c.GetRawData()
	if err != nil {
		return tagRequest{}, invalid("the body could not be read")
	}
	return parseTagRequest(body)
}

func parseTagRequest(body []byte) (r tagRequest, err error) {
	if body, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), body); err != nil {
		return r, invalid("the body is not UTF-8")
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		syntax, _ := errors.AsType[*json.SyntaxError](err)
		return r, invalid(`the body is not JSON such as {"biz_tag":"order"}: %s, at byte %d`, err, syntax.Offset)
	}
	err = readObject("", body, fieldReaders{
		"biz_tag":   readText(&r.name),
		"kind":      readText(&r.Label),
		"max_id":    readNumber(&r.MaxID),
		"step":      readNumber(&r.Step),
		"max_step":  clearable(readNumber(&r.MaxStep), "0"),
		"max_value": clearable(readNumber(&r.MaxValue), "0"),
		"strict":    readBool(&r.Strict),

		"description": clearable(readText(&r.Description), `""`),
		"format": func(name string, value json.RawMessage) (err error) {
			r.Format, err = readFormat(name, value)
			return err
		},
	})
	return r, err
}

func readFormat(name string, value json.RawMessage) (*format.Spec, error) {
	if string(value) == "null" {
		return nil, nil
	}
	prefix, date, zone, digits, scramble := new(""), new(""), new(""), new(int64(0)), new(false)
	err := readObject(name+".", value, fieldReaders{
		"prefix": readText(&prefix), "date": readText(&date), "time_zone": readText(&zone),
		"digits": readNumber(&digits), "scramble": readBool(&scramble),
	})
	return &format.Spec{
		Prefix: *prefix, Date: strings.ToUpper(strings.TrimSpace(*date)), TimeZone: strings.TrimSpace(*zone),
		Digits: int(*digits), Scramble: *scramble,
	}, err
}

// readObject reads valid JSON field by field, so that each refusal names its
// field, and a field given twice is not settled silently.
func readObject(path string, object json.RawMessage, readers fieldReaders) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return invalid("%s must be a JSON object", strings.TrimSuffix(cmp.Or(path, "the body"), "."))
	}
	for seen := map[string]bool{}; decoder.More(); {
		token, _ := decoder.Token()
		written, _ := token.(string)
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return invalid("the body is not JSON: %s", err)
		}
		name := strings.ToLower(strings.TrimSpace(written))
		read, known := readers[name]
		switch {
		case !known:
			return invalid("unknown field %.60q", path+written)
		case seen[name]:
			return invalid("%s is given twice", path+name)
		}
		seen[name] = true
		if err := read(path+name, value); err != nil {
			return err
		}
	}
	return nil
}

// clearable makes null mean cleared. For any other field it means not given.
func clearable(read func(string, json.RawMessage) error, cleared string) func(string, json.RawMessage) error {
	return func(name string, value json.RawMessage) error {
		if string(value) == "null" {
			value = json.RawMessage(cleared)
		}
		return read(name, value)
	}
}

// readScalar gives parse the value, without its quotes if it has any.
func readScalar[T string | int64 | bool](field **T, want string, parse func(text string, quoted bool) (T, error)) func(string, json.RawMessage) error {
	return func(name string, value json.RawMessage) error {
		text := string(value)
		if text == "null" {
			return nil
		}
		quoted := json.Unmarshal(value, &text) == nil
		parsed, err := parse(text, quoted)
		if err != nil {
			return invalid("%s must be %s, not %.40q", name, want, text)
		}
		*field = &parsed
		return nil
	}
}

func readText(field **string) func(string, json.RawMessage) error {
	return readScalar(field, "a string in quotes", func(text string, quoted bool) (string, error) {
		if !quoted {
			return "", strconv.ErrSyntax
		}
		return text, nil
	})
}

func readNumber(field **int64) func(string, json.RawMessage) error {
	return readScalar(field, "a whole number below 2^63, in plain digits", func(text string, _ bool) (int64, error) {
		// 1000.0 has been through a float, which above 2^53 may have rounded it.
		if whole, wasFloat := strings.CutSuffix(strings.TrimSpace(text), ".0"); wasFloat {
			return strconv.ParseInt(whole, 10, 54)
		}
		return strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	})
}

func readBool(field **bool) func(string, json.RawMessage) error {
	return readScalar(field, "true or false", func(text string, _ bool) (bool, error) {
		return strconv.ParseBool(strings.TrimSpace(text))
	})
}
