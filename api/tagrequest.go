package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/gin-gonic/gin"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/frond-id/frond/problem"
	"github.com/frond-id/frond/service/admin"
	"github.com/frond-id/frond/service/format"
)

// tagRequest is a tag in a request's body.
type tagRequest struct {
	name *string
	admin.Request
}

// named returns a request whose body must name its tag.
func (r tagRequest) named() (admin.Request, error) {
	if r.name == nil {
		return r.Request, invalidField("biz_tag", "is required")
	}
	r.Name = *r.name
	return r.Request, nil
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

func parseTagRequest(body []byte) (tagRequest, error) {
	object, err := validJSON(body)
	if err != nil {
		return tagRequest{}, err
	}
	return parseTag(object)
}

// readTagList returns the objects in a body's list of tags.
func readTagList(c *gin.Context) (objects []json.RawMessage, err error) {
	body, err := c.GetRawData()
	if err != nil {
		return nil, invalid("the body could not be read")
	}
	if body, err = validJSON(body); err != nil {
		return nil, err
	}
	err = readObject("", body, fieldReaders{"next": ignore, "total": ignore, "tags": func(name string, value json.RawMessage) error {
		if json.Unmarshal(value, &objects) != nil {
			return invalidField(name, "must be a list")
		}
		return nil
	}})
	if err == nil && objects == nil {
		err = invalidField("tags", "is required")
	}
	return objects, err
}

func validJSON(body []byte) (_ json.RawMessage, err error) {
	if body, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), body); err != nil {
		return nil, invalid("the body is not UTF-8")
	}
	if err := json.Unmarshal(body, new(json.RawMessage)); err != nil {
		syntax, _ := errors.AsType[*json.SyntaxError](err)
		return nil, invalid(`the body is not JSON such as {"biz_tag":"order"}: %s, at byte %d`, err, syntax.Offset)
	}
	return body, nil
}

func parseTag(object json.RawMessage) (r tagRequest, err error) {
	period, keyID := new(""), new("")
	err = readObject("", object, fieldReaders{
		"biz_tag":   readText(&r.name),
		"kind":      readText(&r.Label),
		"max_id":    readNumber(&r.MaxID),
		"period":    readScalar(&period, "a date in digits", func(text string, _ bool) (string, error) { return strings.TrimSpace(text), nil }),
		"step":      readNumber(&r.Step),
		"max_step":  clearable(readNumber(&r.MaxStep), "0"),
		"max_value": clearable(readNumber(&r.MaxValue), "0"),
		"strict":    readBool(&r.Strict),
		"key_id":    readText(&keyID),

		"description": clearable(readText(&r.Description), `""`),
		"format": func(name string, value json.RawMessage) (err error) {
			r.Format, err = readFormat(name, value)
			return err
		},
		// A tag can be sent back as it was shown.
		"space_used": ignore, "error": ignore,
	})
	r.Period, r.KeyID = *period, strings.ToLower(strings.TrimSpace(*keyID))
	return r, err
}

func ignore(string, json.RawMessage) error { return nil }

func readFormat(name string, value json.RawMessage) (*format.Spec, error) {
	if string(value) == "null" {
		return nil, nil
	}
	prefix, date, template, zone, reset, alphabet := new(""), new(""), new(""), new(""), new(""), new("")
	start, digits, scramble := new(int64(1)), new(int64(0)), new(false)
	err := readObject(name+".", value, fieldReaders{
		"prefix": readText(&prefix), "date": readText(&date), "template": readText(&template), "time_zone": readText(&zone),
		"reset": readText(&reset), "start": readNumber(&start), "alphabet": readText(&alphabet),
		"digits": readNumber(&digits), "scramble": readBool(&scramble),
	})
	if *start == 0 { // which a Spec takes for the default
		err = errors.Join(err, invalidField(name+".start", "must be at least 1, not 0"))
	}
	return new(format.Spec{
		Prefix: *prefix, Date: *date, Template: *template, TimeZone: *zone, Reset: *reset, Start: *start, Alphabet: *alphabet,
		Digits: int(*digits), Scramble: *scramble,
	}.Normal()), err
}

// readObject reads valid JSON field by field, so that each refusal names its
// field, and a field given twice is not settled silently. Its error joins them all.
func readObject(path string, object json.RawMessage, readers fieldReaders) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		if path == "" {
			return invalid("the body must be a JSON object, and so must each tag in it")
		}
		return invalidField(strings.TrimSuffix(path, "."), "must be a JSON object")
	}
	var faults []error
	for seen := map[string]bool{}; decoder.More(); {
		token, _ := decoder.Token()
		written, _ := token.(string)
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return invalid("the body is not JSON: %s", err)
		}
		name := strings.ToLower(strings.TrimSpace(written))
		switch read, known := readers[name]; {
		case !known:
			faults = append(faults, problem.New(problem.InvalidRequest, "unknown field %.60q", path+written).In(path+name))
		case seen[name]:
			faults = append(faults, invalidField(path+name, "is given twice"))
		default:
			faults = append(faults, read(path+name, value))
		}
		seen[name] = true
	}
	return errors.Join(faults...)
}

func invalidField(field, fault string, args ...any) error {
	return problem.New(problem.InvalidRequest, field+" "+fault, args...).In(field)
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
			return invalidField(name, "must be %s, not %.40q", want, text)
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
		switch text = strings.ToLower(strings.TrimSpace(text)); text {
		case "yes", "on":
			return true, nil
		case "no", "off":
			return false, nil
		}
		return strconv.ParseBool(text)
	})
}
