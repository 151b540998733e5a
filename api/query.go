package api

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/frond-id/frond/service/issuer"
	"github.com/frond-id/frond/service/uuid"
)

const mostPage = 1000

// param returns the value of one parameter of a raw query. Unlike url.ParseQuery
// it builds no map, and other parameters may be as malformed as they like.
func param(query, name string) (value string, found bool, err error) {
	for query != "" {
		var pair string
		pair, query, _ = strings.Cut(query, "&")
		key, text, _ := strings.Cut(pair, "=")
		if strings.Contains(key, "%") {
			key, _ = url.QueryUnescape(key) // a malformed key becomes "", and matches nothing
		}
		if len(key) != len(name) || !strings.EqualFold(key, name) {
			continue
		}
		if text, err = url.QueryUnescape(text); err != nil {
			return "", true, invalid("%s is not correctly percent-encoded", name)
		}
		if text = strings.TrimSpace(text); found && text != value {
			return "", true, invalid("%s is given twice, with different values", name)
		}
		value, found = text, true
	}
	return value, found, nil
}

// numberParam returns a number from 1 to most, or 0 if the parameter is absent.
func numberParam(query, name string, most int64) (int64, error) {
	text, found, err := param(query, name)
	if !found || err != nil {
		return 0, err
	}
	number, err := strconv.ParseInt(text, 10, 64)
	if err != nil || number < 1 || number > most {
		return 0, invalid("%s must be a whole number from 1 to %d, not %.40q", name, most, text)
	}
	return number, nil
}

// choiceParam reports whether a parameter is the second of its two values, the
// first being its default.
func choiceParam(query, name, first, second string) (bool, error) {
	switch text, found, err := param(query, name); {
	case !found || err != nil || strings.EqualFold(text, first):
		return false, err
	case strings.EqualFold(text, second):
		return true, nil
	default:
		return false, invalid("%s must be %s or %s, not %.40q", name, first, second, text)
	}
}

// shape is the form of a get route's answer.
type shape struct {
	// count is 0 for one ID on its own.
	count int64
	json  bool
}

func parseShape(query string) (s shape, err error) {
	if query == "" || query == "format=json" {
		return shape{json: query != ""}, nil
	}
	if s.count, err = numberParam(query, "count", issuer.MostCount); err != nil {
		return s, err
	}
	s.json, err = choiceParam(query, "format", "text", "json")
	return s, err
}

func parseUUIDKind(query string) (version uuid.Version, compact bool, err error) {
	random, err := choiceParam(query, "version", "7", "4")
	if err != nil {
		return 0, false, err
	}
	if version = uuid.V7; random {
		version = uuid.V4
	}
	compact, err = choiceParam(query, "compact", "false", "true")
	return version, compact, err
}
