package resp

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/frond-id/frond/problem"
)

func encode(words ...string) string {
	text := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return text
}

func texts(args [][]byte) (words []string) {
	for _, arg := range args {
		words = append(words, string(arg))
	}
	return words
}

func TestCommandsAreReadAsClientsAndPeopleSendThem(t *testing.T) {
	for in, want := range map[string][]string{
		encode("INCR", "a\r\nb", ""):         {"INCR", "a\r\nb", ""},
		"*0\r\n":                             nil,
		"\r\n":                               nil,
		"\ufeff incr \t订单 \n":                {"incr", "订单"},
		`echo "a \"b\"\x41\n\q" ""` + "\r\n": {"echo", "a \"b\"A\nq", ""},
		`echo 'it\'s \n' o'clock` + "\n":     {"echo", `it's \n`, "o'clock"},
	} {
		args, size, err := parse([]byte(in+"PING\r\n"), nil)
		require.NoError(t, err, in)
		assert.Equal(t, want, texts(args), in)
		assert.Equal(t, len(in), size, in)
	}
}

func TestMalformedAndOversizedCommandsAreRefusedAtOnce(t *testing.T) {
	most := encode(strings.Repeat("x", MostCommandBytes-len("*1\r\n$16370\r\n\r\n")))
	_, size, err := parse([]byte(most), nil)
	require.NoError(t, err)
	assert.Equal(t, MostCommandBytes, size)

	for in, want := range map[string]problem.Code{
		"*-1\r\n": problem.InvalidRequest, "*\r\n": problem.InvalidRequest, "*1\n": problem.InvalidRequest,
		"*1\r\n$-5\r\n": problem.InvalidRequest, "*1\r\n:1\r\n": problem.InvalidRequest, "*1\r\n$1\r\nabc": problem.InvalidRequest,
		"a \"b\n": problem.InvalidRequest, "a 'b'c\n": problem.InvalidRequest,
		"*1\r\n$16371\r\n": problem.TooLarge, "*1\r\n$9223372036854775807": problem.TooLarge, "*99999": problem.TooLarge,
		strings.Repeat("x", MostCommandBytes): problem.TooLarge, "*" + strings.Repeat("0", MostCommandBytes): problem.TooLarge,
	} {
		_, _, err := parse([]byte(in), nil)
		assert.ErrorIs(t, err, want, "%.30q", in)
	}
}

func FuzzCommandIsTheSameHoweverItArrives(f *testing.F) {
	for _, in := range []string{encode("INCR", "a") + "*1", "a \"b\\x41\" 'c\\''\r\n", "*1\r\n$-5\r\n", "*2\r\n$00\r\n\r\n$1\r\na\r\n"} {
		f.Add(in, uint(3))
	}
	f.Fuzz(func(t *testing.T, in string, cut uint) {
		args, size, err := parse([]byte(in), nil)
		if err != nil || size == 0 {
			require.Zero(t, size)
			return
		}
		_, early, err := parse([]byte(in[:cut%uint(size)]), nil)
		require.NoError(t, err)
		require.Zero(t, early, "a command is not whole before its last byte")

		if again := encode(texts(args)...); len(again) <= MostCommandBytes {
			reread, size, err := parse([]byte(again), nil)
			require.NoError(t, err)
			require.Len(t, again, size)
			require.Equal(t, texts(args), texts(reread))
		}
	})
}
