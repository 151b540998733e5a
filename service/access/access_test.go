package access

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/frond-id/frond/problem"
)

func TestStarMatchesAnyRunAndNothingElseIsSpecial(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, name := rapid.StringMatching(`[ab.?*]{1,6}`).Draw(t, "pattern"), rapid.StringMatching(`[abA.?]{1,6}`).Draw(t, "name")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(name)
		require.Equal(t, want, NewCaller("x", Get, pattern).Sees(name))
	})
}

func TestGettingIDsNeedsATokenOnceOneCanGet(t *testing.T) {
	named := func(can Rights) Tokens { return Tokens{Named: []Token{{Name: "shop", Can: can}}} }
	assert.Equal(t, Get|Lease, Tokens{Admin: "a", Read: "r"}.Open())
	assert.Equal(t, Get|Lease, named(Manage).Open())
	assert.Equal(t, Get, named(Lease).Open())
	assert.Zero(t, named(Get).Open())
	assert.Zero(t, Tokens{Clients: []string{"c"}}.Open())
}

func TestEachTokenHasItsOwnRights(t *testing.T) {
	keys := NewKeyring(Tokens{Admin: "a", Read: "r", Clients: []string{"c"}, Named: []Token{
		{Name: "shop", Secrets: []string{"old", "new"}, Can: Get | Manage, Tags: []string{"shop.*"}},
	}})
	for secret, want := range map[string]Rights{"a": All, "r": Read, "c": Get | Lease, "old": Get | Read | Manage, "new": Get | Read | Manage, "": 0, "A": 0} {
		assert.Equal(t, want, keys.Caller(secret, All).rights, secret)
	}
	assert.ErrorIs(t, keys.Caller("x", Get).Require(Get), problem.Unauthorized)
	assert.ErrorIs(t, keys.Caller("new", Lease).Require(Lease), problem.Forbidden)
	assert.Equal(t, problem.UnknownTagNamed("bank"), keys.Caller("new", Get).RequireTag("bank"))

	keys.Replace(Tokens{Admin: "a", Read: "c", Clients: []string{"c"}})
	assert.Equal(t, Get|Lease|Read, keys.Caller("c", All).rights)
	assert.Nil(t, keys.Find(DigestOf("old")))

	keys.Replace(Tokens{Admin: "a"})
	assert.Error(t, keys.Caller("", Read).Require(Read), "an unset read token opens nothing")
}

func BenchmarkCaller(b *testing.B) {
	for _, count := range []int{1, 1000} {
		var tokens Tokens
		for i := range count {
			tokens.Clients = append(tokens.Clients, fmt.Sprintf("%043d", i))
		}
		keys := NewKeyring(tokens)
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				keys.Caller(tokens.Clients[0], Get)
			}
		})
	}
}
