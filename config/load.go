package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	configKey  = "config"
	fileSuffix = "_file"
)

// value is a setting's text and where it was written.
type value struct{ text, origin string }

// layer is the values from one source, by key.
type layer map[string]value

// keys returns every name that a source may use.
func keys() []string {
	var all []string
	for _, s := range new(Config).settings() {
		if all = append(all, s.key); s.secret {
			all = append(all, s.key+fileSuffix)
		}
	}
	return all
}

// AddFlags adds --config, and a flag for each setting whose key has one of the
// prefixes.
func AddFlags(flags *pflag.FlagSet, prefixes ...string) {
	flags.String(configKey, "", "YAML file of settings")
	for _, s := range new(Config).settings() {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s.key, prefix) }) {
			continue
		}
		if s.fallback == "false" {
			flags.Bool(flagName(s.key), false, s.help)
		} else {
			flags.String(flagName(s.key), s.fallback, s.help)
		}
		if s.secret {
			flags.String(flagName(s.key+fileSuffix), "", "file that holds --"+flagName(s.key))
		}
	}
}

// Load reads the settings from flags, from environ and from the file that either
// names. An empty value counts as unset.
func Load(flags *pflag.FlagSet, environ []string) (*Config, error) {
	c := &Config{}
	fromFlags, fromEnv := flagLayer(flags), c.envLayer(environ)
	layers := []layer{fromFlags, fromEnv}
	if path := cmp.Or(fromFlags[configKey].text, fromEnv[configKey].text); path != "" {
		fromFile, err := fileLayer(path)
		if err != nil {
			return nil, err
		}
		layers = append(layers, fromFile)
	}

	for _, s := range c.settings() {
		v, err := s.lookUp(layers)
		if err == nil && v.text != "" {
			err = s.set(v.text)
		}
		if err != nil && !s.secret {
			err = fmt.Errorf("%w, not %.60q", err, v.text)
		}
		if err != nil {
			return nil, fmt.Errorf("%s (%s): %w", s.key, v.origin, err)
		}
	}
	if c.Snowflake.Registry == "" && c.UsesEtcd() {
		c.Snowflake.Registry = RegistryEtcd
	}
	if c.NodeName == "" {
		var err error
		if c.NodeName, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("node_name is unset, and the host has no name: %w", err)
		}
	}
	return c, c.Snowflake.Layout.Validate(time.Now().UnixMilli())
}

// lookUp returns the setting's value from the first layer that has one.
func (s setting) lookUp(layers []layer) (value, error) {
	for _, l := range layers {
		direct, file := l[s.key], l[s.key+fileSuffix]
		switch {
		case direct.text != "" && file.text != "":
			return direct, fmt.Errorf("is also given as a file, by %s; keep one", file.origin)
		case direct.text != "":
			return direct, nil
		case file.text != "":
			text, err := readText(file.text)
			if text = strings.TrimSpace(text); err == nil && text == "" {
				err = fmt.Errorf("%s is empty", file.text)
			}
			return value{text, file.origin}, err
		}
	}
	return value{s.fallback, "default"}, nil
}

// readText reads UTF-8, or UTF-16 that starts with a byte order mark.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), data); err != nil {
		return "", fmt.Errorf("%s is not UTF-8; save it as that", path)
	}
	return string(data), nil
}

func flagLayer(flags *pflag.FlagSet) layer {
	l := layer{}
	for _, key := range append(keys(), configKey) {
		if flag := flags.Lookup(flagName(key)); flag != nil && flag.Changed {
			l[key] = value{strings.TrimSpace(flag.Value.String()), "--" + flag.Name}
		}
	}
	return l
}

// envLayer only warns of an unknown variable, because Kubernetes injects
// FROND_PORT and others for a service named frond.
func (c *Config) envLayer(environ []string) layer {
	ours := map[string]string{}
	for _, entry := range environ {
		if name, text, _ := strings.Cut(entry, "="); strings.HasPrefix(name, envName("")) {
			ours[name] = strings.TrimSpace(text)
		}
	}
	l := layer{}
	for _, key := range append(keys(), configKey) {
		l[key] = value{ours[envName(key)], envName(key)}
		delete(ours, envName(key))
	}
	if len(ours) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("ignoring unknown variables %q", slices.Sorted(maps.Keys(ours))))
	}
	return l
}
