package config

import (
	"cmp"
	"errors"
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

// value is a setting's text and where it was written. items is the parts of a
// YAML list.
type value struct {
	text, origin string
	items        []string
}

// layer is the values from one source, by key.
type layer map[string]value

// sources is what a Config was read from.
type sources struct {
	flags, environment layer
	// secrets is the text of each file that holds one, and earlier is the same
	// from the reading before.
	secrets, earlier map[string]string
}

// keys returns every name that a source may use.
func keys(settings []setting) (all []string) {
	for _, s := range settings {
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
	ours := map[string]string{}
	for _, entry := range environ {
		if name, text, _ := strings.Cut(entry, "="); strings.HasPrefix(name, envName("")) {
			ours[name] = text
		}
	}
	c := &Config{sources: sources{flags: layer{}, environment: layer{}}}
	for _, key := range append(keys(c.settings()), configKey) {
		if flag := flags.Lookup(flagName(key)); flag != nil && flag.Changed {
			c.flags[key] = value{text: flag.Value.String(), origin: "--" + flag.Name}
		}
		c.environment[key] = value{text: ours[envName(key)], origin: envName(key)}
		delete(ours, envName(key))
	}
	if ours[envName(tokensKey)] != "" {
		return nil, errors.New("tokens (FROND_TOKENS): can be set in the YAML file only; FROND_CLIENT_TOKENS takes a plain list")
	}
	// Only a warning, because Kubernetes injects FROND_PORT and others for a
	// service named frond.
	if len(ours) > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("ignoring unknown variables %q", slices.Sorted(maps.Keys(ours))))
	}
	return c, c.read()
}

// Reload reads the same sources again. A secret's file that has gone bad gives
// the value that it gave before, and a warning.
func (c *Config) Reload() (*Config, error) {
	fresh := &Config{sources: sources{flags: c.flags, environment: c.environment, earlier: c.secrets}}
	if err := fresh.read(); err != nil {
		return nil, err
	}
	return fresh, fresh.checkTokens()
}

func (c *Config) read() (err error) {
	c.secrets = map[string]string{}
	file := newYAMLFile(cmp.Or(strings.TrimSpace(c.flags[configKey].text), strings.TrimSpace(c.environment[configKey].text)), c.settings())
	if file.path != "" {
		text, err := readText(file.path)
		if err != nil {
			return fmt.Errorf("config: %w", err)
		}
		if err := file.parse(text); err != nil {
			return err
		}
	}
	if err := c.apply(file.settings, c.flags, c.environment, file.values); err != nil {
		return err
	}
	if err := c.readTokens(file); err != nil {
		return err
	}
	if c.Snowflake.Registry == "" && c.UsesEtcd() {
		c.Snowflake.Registry = RegistryEtcd
	}
	if c.NodeName == "" {
		if c.NodeName, err = os.Hostname(); err != nil {
			return fmt.Errorf("node_name is unset, and the host has no name: %w", err)
		}
	}
	return c.Snowflake.Layout.Validate(time.Now().UnixMilli())
}

// apply gives each setting its value from the first layer that has one.
func (c *Config) apply(settings []setting, layers ...layer) error {
	for _, s := range settings {
		direct, file := value{text: s.fallback, origin: "default"}, value{}
		for _, l := range layers {
			d, f := l[s.key], l[s.key+fileSuffix]
			if d.text, f.text = s.trim(d.text), strings.TrimSpace(f.text); d.text != "" || f.text != "" {
				direct, file = d, f
				break
			}
		}
		var err error
		switch {
		case direct.text != "" && file.text != "":
			err = fmt.Errorf("is also given as a file, by %s; keep one", file.origin)
		case file.text != "":
			direct.origin, err = file.origin, c.applyFile(s, file.text)
		case direct.text != "":
			if err = s.set(direct.text); err != nil && !s.secret {
				err = fmt.Errorf("%w, not %.60q", err, direct.text)
			}
		}
		if err != nil {
			return fmt.Errorf("%s (%s): %w", s.key, direct.origin, err)
		}
	}
	return nil
}

func (c *Config) applyFile(s setting, path string) error {
	text, err := readText(path)
	if err == nil {
		err = s.setFromFile(text)
	}
	if old, had := c.earlier[path]; had && err != nil {
		c.Warnings = append(c.Warnings, fmt.Sprintf("%s keeps its old value: %s: %s", s.key, path, err))
		text, err = old, s.setFromFile(old)
	}
	c.secrets[path] = text
	return err
}

func (s setting) setFromFile(text string) error {
	if s.trim(text) == "" {
		return errors.New("the file is empty")
	}
	if !s.commented {
		return s.set(s.trim(text))
	}
	var kept []string
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// Tried alone, so that a refusal can name its line.
		if err := s.set(line); err != nil && len(splitList(line)) > 0 {
			return fmt.Errorf("line %d of the file %w", i+1, err)
		}
		kept = append(kept, line)
	}
	if len(kept) == 0 {
		return errors.New("the file holds only comments")
	}
	return s.set(strings.Join(kept, "\n"))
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
