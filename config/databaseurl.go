package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// databaseURL is a URL as Java's settings have it, which net/url cannot read: it
// may have several hosts, and a password that is not escaped.
type databaseURL struct {
	user, password string
	hosts          []string
	database       string
	options        []option
}

type option struct{ name, value string }

// is reports whether the option is one of names, which are lower case and
// separated by spaces.
func (o option) is(names string) bool {
	return slices.Contains(strings.Fields(names), strings.ToLower(o.name))
}

// refused names the option only if it looks like one, and not like the end of a
// password with a question mark in it.
func (o option) refused(why string) error {
	if !regexp.MustCompile(`^[A-Za-z][\w.-]{0,60}$`).MatchString(o.name) {
		return fmt.Errorf("has an option that %s", why)
	}
	return fmt.Errorf("has the option %s, which %s", o.name, why)
}

func (o option) unknown() error { return o.refused("Frond does not know; remove it") }

// cutURL reads what follows the scheme. It reports whether that has a URL's form.
func cutURL(text, defaultPort string) (u databaseURL, ok bool) {
	const host = `(?:\[[0-9A-Fa-f:.]+\]|[\w.-]+)(?::\d{1,5})?`
	match := regexp.MustCompile(`(?s)^(?:(.*?)@)??(` + host + `(?:,` + host + `)*)/([^/?@]+)(?:\?(.*))?$`).FindStringSubmatch(text)
	if match == nil {
		return u, false
	}
	user, password, _ := strings.Cut(match[1], ":")
	u.user, u.password, u.database = unescaped(user, url.PathUnescape), unescaped(password, url.PathUnescape), unescaped(match[3], url.PathUnescape)
	for address := range strings.SplitSeq(strings.ToLower(match[2]), ",") {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address += ":" + defaultPort
		}
		u.hosts = append(u.hosts, address)
	}
	afterPassword := false
	for _, o := range parseOptions(match[4]) {
		if afterPassword && o.value == "" { // more likely the rest of a password with an & in it
			o.name = ""
		}
		switch afterPassword = afterPassword || o.is("password"); {
		case o.is("user username"):
			u.user = cmp.Or(u.user, o.value)
		case o.is("password"):
			u.password = cmp.Or(u.password, o.value)
		default:
			u.options = append(u.options, o)
		}
	}
	return u, true
}

// checkNames refuses a DSN whose password has run into one of the names that
// errors and logs show, as after a wrong separator or an empty value.
func checkNames(names ...string) error {
	if regexp.MustCompile(`(?i)(password|pwd)\s*=`).MatchString(strings.Join(names, " ")) {
		return errors.New("has its password inside another value; look for a value that is empty, or a wrong separator: options follow a ? and are joined by &")
	}
	return nil
}

func parseOptions(query string) (options []option) {
	for pair := range strings.SplitSeq(strings.ReplaceAll(query, "&amp;", "&"), "&") {
		if name, value, _ := strings.Cut(pair, "="); pair != "" {
			options = append(options, option{strings.TrimSpace(name), unescaped(value, url.QueryUnescape)})
		}
	}
	return options
}

// unescaped leaves text as it is where its percent signs are no escapes.
func unescaped(text string, unescape func(string) (string, error)) string {
	if plain, err := unescape(text); err == nil {
		return plain
	}
	return text
}

// unescapeProperty undoes what Java does to a URL when it writes a .properties file.
func unescapeProperty(text string) string {
	if !strings.HasPrefix(text, `jdbc\:`) {
		return text
	}
	return regexp.MustCompile(`\\(.)`).ReplaceAllString(text, "$1")
}
