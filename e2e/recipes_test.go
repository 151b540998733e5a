package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecipesInTheManualGetIDs(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	node := s.start()
	manual, err := os.ReadFile(filepath.Join(s.Root(), "docs", "clients.md"))
	require.NoError(t, err)

	runners := map[string]struct {
		file    string
		command []string
		prints  string
	}{
		"go":     {"main.go", []string{"go", "run"}, `^\d+\n$`},
		"sh":     {"recipe.sh", []string{"sh"}, `^(\d+\n){3}$`},
		"java":   {"Frond.java", []string{"java"}, `^\d+\n$`},
		"python": {"recipe.py", []string{"python3"}, `^(\d{19}\n){3}$`},
		"js":     {"recipe.js", []string{"node"}, `^\d{19}\n$`},
	}
	recipes := regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(manual), -1)
	require.Len(t, recipes, len(runners))
	for _, recipe := range recipes {
		runner := runners[recipe[1]]
		path := filepath.Join(t.TempDir(), runner.file)
		require.NoError(t, os.WriteFile(path, []byte(recipe[2]), 0o600))
		cmd := exec.Command(runner.command[0], append(runner.command[1:], path)...)
		cmd.Dir, cmd.Env, cmd.Stderr = s.Root(), append(os.Environ(), "FROND_URL="+node.URL), t.Output()
		output, err := cmd.Output()
		require.NoError(t, err, recipe[1])
		assert.Regexp(t, runner.prints, string(output), recipe[1])
	}
}
