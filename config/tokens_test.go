package config

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/service/access"
)

func TestTokensAreReadWithTheirScopes(t *testing.T) {
	c, err := load(t, nil, "--config", writeFile(t, `
tokens:
  - name: shop
    token_file: `+writeFile(t, "\ufeffold\r\nnew\r\n")+`
    tags: &shop ["shop.*", "a,b"]
    Can: [Get, manage]
  - {name: till, token: 0123, tags: *shop}
  - {name: bank, token: "x,y", tags: "a, b", can: lease}
`))
	require.NoError(t, err)
	assert.Equal(t, []access.Token{
		{Name: "shop", Secrets: []string{"old", "new"}, Can: access.Get | access.Manage, Tags: []string{"shop.*", "a,b"}},
		{Name: "till", Secrets: []string{"0123"}, Can: access.Get, Tags: []string{"shop.*", "a,b"}},
		{Name: "bank", Secrets: []string{"x,y"}, Can: access.Lease, Tags: []string{"a", "b"}},
	}, c.Tokens)
}

func TestBadTokenEntryNamesItsLineAndNoSecret(t *testing.T) {
	const first = "admin_token: hunter0\ntokens:\n- {name: a, token: hunter1, tags: a}\n- "
	for entry, want := range map[string]string{
		"{token: hunter2, tags: a}":                      "needs a name",
		"{name: \"a\\nb\", token: hunter2, tags: a}":     "needs a name",
		"{name: admin, token: hunter2, tags: a}":         "cannot be named admin",
		"{name: b, tags: a}":                             "needs token or token_file",
		"{name: b, token: hunter2}":                      "needs tags",
		"{name: b, token: hunter2, tags: []}":            "needs tags",
		"{name: b, token: hunter2, tag: a}":              `unknown setting "tokens.tag"`,
		"{name: b, token: hunter2, tags: a, can: write}": "get or lease or read or manage",
		"{name: b, token: hunter2, tags: a, can: []}":    "lists nothing",
		"{name: b, token: hunter 2, tags: a}":            "without spaces",
		"{name: b, token: hunter1, tags: a}":             "same token as the entry",
		"{name: b, token: hunter0, tags: a}":             "same token as admin_token",
		"hunter2":                                        "expected settings",
	} {
		_, err := load(t, nil, "--config", writeFile(t, first+entry))
		require.ErrorContains(t, err, want, entry)
		assert.ErrorContains(t, err, "line 4", entry)
		assert.NotContains(t, err.Error(), "hunter")
	}
}

func TestCommentInAFileOfTokensIsNoToken(t *testing.T) {
	for _, read := range []func(path string) ([]string, error){
		func(path string) ([]string, error) {
			c, err := load(t, nil, "--config", writeFile(t, "client_tokens_file: "+path))
			return c.ClientTokens, err
		},
		func(path string) ([]string, error) {
			c, err := load(t, nil, "--config", writeFile(t, "tokens: [{name: a, tags: a, token_file: "+path+"}]"))
			if err != nil {
				return nil, err
			}
			return c.Tokens[0].Secrets, nil
		},
	} {
		secrets, err := read(writeFile(t, "#\n#old\r\n  # since May, für Jo\nnew#1\n"))
		require.NoError(t, err)
		assert.Equal(t, []string{"new#1"}, secrets)
		_, err = read(writeFile(t, "#old\n\n#\n"))
		assert.ErrorContains(t, err, "only comments")
		_, err = read(writeFile(t, "\n# ours\ngood\nhunter2 # Jo's\n"))
		require.ErrorContains(t, err, "line 4 of the file must be printable")
		assert.NotContains(t, err.Error(), "hunter")
	}

	c, err := load(t, nil, "--config", writeFile(t, `{client_tokens: "#a", tokens: [{name: b, tags: b, token: "#b"}]}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"#a", "#b"}, append(c.ClientTokens, c.Tokens[0].Secrets...))
}

func TestOneBadTokenFileKeepsItsValueAndHoldsUpNoOther(t *testing.T) {
	shop, bank := writeFile(t, "shop-1"), writeFile(t, "bank-1")
	c, err := load(t, nil, "--config", writeFile(t, "tokens:\n- {name: shop, tags: a, token_file: "+shop+"}\n- {name: bank, tags: b, token_file: "+bank+"}"))
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(bank, []byte("bank-2"), 0o600))
	for _, bad := range []string{"", "two words", "#shop-1"} {
		require.NoError(t, os.WriteFile(shop, []byte(bad), 0o600))
		c, err = c.Reload()
		require.NoError(t, err)
		assert.Equal(t, []string{"shop-1", "bank-2"}, append(c.Tokens[0].Secrets, c.Tokens[1].Secrets...))
		require.Len(t, c.Warnings, 1)
		assert.Contains(t, c.Warnings[0], shop)
	}
}
