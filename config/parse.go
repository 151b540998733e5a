package config

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap/zapcore"
)

// The errors of these parsers never hold the text, which may be a secret.

func parseText(text string) (string, error) { return text, nil }

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

func parseNumber(text string) (int64, error) {
	number, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0, errors.New("must be a whole number, 0 or more")
	}
	return int64(number), nil
}

func parsePositive(text string) (int64, error) {
	number, err := parseNumber(text)
	if err != nil || number == 0 {
		return 0, errors.New("must be a whole number, 1 or more")
	}
	return number, nil
}

func parseDuration(text string) (time.Duration, error) {
	duration, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(text, " ", "")))
	if err != nil || duration < 0 {
		return 0, errors.New("must be a length of time with its unit, such as 0s, 30s, 15m or 2h")
	}
	return duration, nil
}

func parseSecondOrMore(text string) (time.Duration, error) {
	duration, err := parseDuration(text)
	if err == nil && duration < time.Second {
		err = errors.New("must be 1s or more")
	}
	return duration, err
}

func oneOf(words ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", errors.New("must be " + strings.Join(words, " or "))
		}
		return text, nil
	}
}

func splitList(text string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

func listOf(parse func(string) (string, error)) func(string) ([]string, error) {
	return func(text string) (items []string, err error) {
		if items = splitList(text); len(items) == 0 {
			return nil, errors.New("lists nothing")
		}
		for i := range items {
			if items[i], err = parse(items[i]); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
}

func parseToken(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", errors.New("must be printable ASCII without spaces")
	}
	return text, nil
}

func parseListen(text string) (string, error) {
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || strings.ContainsAny(host, "/@;") || strings.ContainsFunc(host, unicode.IsSpace) {
		return "", errors.New("must be host:port")
	}
	return strings.ToLower(text), nil
}

func parseAddress(text string) (string, error) {
	if strings.HasPrefix(text, ":") {
		return "", errors.New("must be host:port")
	}
	return parseListen(text)
}

func parseEndpoint(text string) (string, error) {
	text = strings.TrimSuffix(strings.ToLower(text), "/")
	if _, err := parseAddress(strings.TrimPrefix(strings.TrimPrefix(text, "http://"), "https://")); err != nil {
		return "", errors.New("must be host:port, with or without http:// or https://")
	}
	return text, nil
}

func parseURL(text string) (string, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.RawQuery != "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return "", errors.New("must be host:port, or an http:// or https:// address")
	}
	return strings.TrimSuffix(parsed.String(), "/"), nil
}

// parsePrefix gives "frond", "/frond" and "/frond/" one meaning. Nodes that
// differed only so would otherwise not see each other.
func parsePrefix(text string) (string, error) {
	if text = strings.Trim(text, "/"); text == "" {
		return "", errors.New("must name something, such as /frond")
	}
	return "/" + text, nil
}

func parseLogLevel(text string) (zapcore.Level, error) {
	level, err := zapcore.ParseLevel(text)
	if err != nil || level > zapcore.ErrorLevel {
		return 0, errors.New("must be debug, info, warn or error")
	}
	return level, nil
}
