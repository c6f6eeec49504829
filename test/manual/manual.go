// Package manual reads examples from the docs, so that tests run what users are shown.
package manual

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// Recipe gives the YAML that follows a name in bold on a page of docs, in flow style and without the outer braces.
func Recipe(page, name string) (string, error) {
	text, err := os.ReadFile(filepath.Join(cluster.Root(), "docs", page))
	if err != nil {
		return "", err
	}
	_, rest, _ := strings.Cut(string(text), "**"+name+"**")
	_, rest, _ = strings.Cut(rest, "```yaml\n")
	block, _, found := strings.Cut(rest, "```")
	if !found {
		return "", fmt.Errorf("%s has no recipe %q", page, name)
	}
	flow, err := yaml.YAMLToJSON([]byte(block))
	return strings.TrimSuffix(strings.TrimPrefix(string(flow), "{"), "}"), err
}
