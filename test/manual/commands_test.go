//go:build manual

package manual

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// tasks are the pages that a reader follows in this order, on what the README has set up.
var tasks = []string{"docs/protect.md", "docs/enforce.md", "docs/refused.md", "docs/roles.md", "docs/stopping.md", "docs/plugin.md", "docs/runbook.md", "docs/down.md"}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reader types commands into one shell, in a copy of the working tree.
type reader struct {
	*testing.T
	dir string
}

// run keeps what a command exports for the next.
func (r reader) run(command string) (string, error) {
	cmd := exec.CommandContext(context.Background(), "bash", "-o", "pipefail", "-c", ". ./.exports\n{\n"+command+"\n} && export -p >.exports")
	cmd.Dir = r.dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (r reader) follow(page string, commands []Command) {
	if len(commands) == 0 {
		r.Fatalf("%s has no commands", page)
	}
	for _, c := range commands {
		r.Log(page, "$", c.Text)
		out, err := r.run(c.Text)
		// A person takes a moment to type. What only reads is tried again, while Plimsoll's status catches up.
		reads := regexp.MustCompile(`^kubectl (plimsoll (status|scan|refusals|explain)|get|events) `).MatchString(c.Text)
		for deadline := time.Now().Add(30 * time.Second); reads && !c.Printed(out) && time.Now().Before(deadline); time.Sleep(time.Second) {
			out, err = r.run(c.Text)
		}
		if c.Fails() != (err != nil) || !c.Printed(out) {
			r.Errorf("%s: %s ended with %v, and printed:\n%s\nThe page shows:\n%s", page, c.Text, err, out, strings.Join(c.Output, "\n"))
		}
	}
}

func TestTheCommandsWorkAsTyped(t *testing.T) {
	r := reader{t, t.TempDir()}
	check(t, os.WriteFile(filepath.Join(r.dir, ".exports"), fmt.Appendf(nil, "export KUBECONFIG=%q ROOT=%q", os.DevNull, cluster.Root()), 0o600))
	if out, err := r.run(`(cd "$ROOT" && git ls-files -z --cached --others --exclude-standard | tar --ignore-failed-read --null -T - -cf -) | tar -xf -`); err != nil {
		t.Fatal(err, out)
	}
	t.Cleanup(func() { _, _ = r.run("make cluster-down") })

	readme, err := Commands("README.md")
	check(t, err)
	// .ci/run runs these two itself.
	readme = slices.DeleteFunc(readme, func(c Command) bool { return regexp.MustCompile(`^make (test|demo) `).MatchString(c.Text) })
	end := slices.IndexFunc(readme, func(c Command) bool { return strings.HasPrefix(c.Text, "make cluster-down") })
	r.follow("README.md", readme[:end])
	t.Run("recipes", func(t *testing.T) { reader{t, r.dir}.applyRecipes() })
	for _, page := range tasks {
		commands, err := Commands(page)
		check(t, err)
		r.follow(page, commands)
	}
	r.follow("README.md", readme[end:])
}

// applyRecipes has kube-apiserver and the guard check each recipe, as a part of a role. Other tests show what they do.
func (r reader) applyRecipes() {
	for _, page := range []string{"roles.md", "probes.md"} {
		text, err := os.ReadFile(filepath.Join(cluster.Root(), "docs", page))
		check(r.T, err)
		names := regexp.MustCompile("(?m)^\\*\\*(.+?)\\*\\*.*\n(?:.+\n)*\n```yaml\n\\w").FindAllStringSubmatch(string(text), -1)
		if len(names) < 4 {
			r.Errorf("%s has only %d recipes", page, len(names))
		}
		for _, name := range names {
			spec, err := Recipe(page, name[1])
			check(r.T, err)
			if !strings.Contains(spec, `"workloads"`) {
				spec += ", workloads: {name: db}"
			}
			role := "apiVersion: plimsoll.io/v1alpha1\nkind: ScalingRole\nmetadata: {name: recipe}\nspec: {autoscaling: Allowed, " + spec + "}"
			if out, err := r.run("kubectl apply --dry-run=server -f - <<'EOF'\n" + role + "\nEOF"); err != nil {
				r.Errorf("%s, %s: %s", page, name[1], out)
			}
		}
	}
}

func TestEveryPageWithCommandsIsFollowed(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(cluster.Root(), "docs", "*.md"))
	check(t, err)
	for _, path := range pages {
		page := "docs/" + filepath.Base(path)
		commands, err := Commands(page)
		if check(t, err); len(commands) > 0 && !slices.Contains(tasks, page) {
			t.Errorf("no test runs the commands of %s", page)
		}
	}
}
