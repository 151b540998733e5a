package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/frond-id/frond/service/access"
)

const tokensKey = "tokens"

// readTokens reads the entries of the tokens setting.
func (c *Config) readTokens(file *yamlFile) error {
	list := file.tokens
	if list == nil || list.Tag == "!!null" {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		return fmt.Errorf("%s: tokens must be a list, each entry of which starts with \"- name:\"", file.origin(list))
	}
	taken := map[string]string{c.AdminToken: "admin_token", c.ReadToken: "read_token"}
	for _, secret := range c.ClientTokens {
		taken[secret] = "client_tokens"
	}
	validName := regexp.MustCompile(`^[\pL\pN_.@-]{1,64}$`)
	for _, node := range list.Content {
		token, err := c.readToken(file.path, node)
		switch {
		case err != nil:
			return err
		case !validName.MatchString(token.Name):
			err = errors.New("needs a name of up to 64 letters, digits and _ . @ -")
		case slices.Contains([]string{access.AdminName, access.ReadName, access.ClientName}, token.Name):
			err = fmt.Errorf("cannot be named %s, which the log uses for a token of another setting", token.Name)
		case len(token.Secrets) == 0:
			err = errors.New("needs token or token_file")
		case len(token.Tags) == 0:
			err = errors.New(`needs tags; tags: ["*"] gives it all`)
		}
		for _, secret := range token.Secrets {
			if other, shared := taken[secret]; shared {
				err = fmt.Errorf("has the same token as %s", other)
			}
			taken[secret] = "the entry at " + file.origin(node)
		}
		if err != nil {
			return fmt.Errorf("%s: this entry of tokens %w", file.origin(node), err)
		}
		c.Tokens = append(c.Tokens, token)
	}
	return nil
}

func (c *Config) readToken(path string, node *yaml.Node) (token access.Token, err error) {
	entry := newYAMLFile(path, []setting{
		{key: "tokens.name", set: into(&token.Name, parseText)},
		{key: "tokens.token", secret: true, list: true, commented: true, set: into(&token.Secrets, parseTokenLines)},
		{key: "tokens.tags", list: true, set: into(&token.Tags, listOf(parseText))},
		{key: "tokens.can", list: true, fallback: "get", set: into(&token.Can, parseRights)},
	})
	if err = entry.readSection(tokensKey+".", node); err == nil {
		err = c.apply(entry.settings, entry.values)
	}
	if can, given := entry.values["tokens.can"]; err == nil && given && can.text == "" {
		err = fmt.Errorf("tokens.can (%s): lists nothing; leave it out to mean get", can.origin)
	}
	// An item of a YAML list is one pattern, though it hold a comma.
	if items := entry.values["tokens.tags"].items; len(items) > 0 {
		token.Tags = items
	}
	return token, err
}

// parseTokenLines does not split at commas, where it would make a token that
// holds one into two short ones.
func parseTokenLines(text string) (secrets []string, err error) {
	for line := range strings.Lines(text) {
		if line, err = parseToken(strings.TrimSpace(line)); err != nil {
			return nil, err
		}
		if line != "" && !slices.Contains(secrets, line) {
			secrets = append(secrets, line)
		}
	}
	return secrets, nil
}

func parseRights(text string) (rights access.Rights, err error) {
	for _, name := range splitList(strings.ToLower(text)) {
		right, known := access.Named(name)
		if !known {
			return 0, errors.New("must list " + access.All.String())
		}
		rights |= right
	}
	return rights, nil
}
