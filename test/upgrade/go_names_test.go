//go:build upgrade

package upgrade

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
)

const publicPrefix = "github.com/plimsoll-io/plimsoll/pkg/"

// publicPackages loads the packages that other modules may use, from the compiler's export data.
func publicPackages(t *testing.T, v version) map[string]*types.Package {
	listing, err := v.run(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}} {{.Export}}", "./pkg/apis/...", "./pkg/constraints")
	check(t, err)
	packages := map[string]*types.Package{}
	for line := range strings.Lines(listing) {
		path, export, _ := strings.Cut(strings.TrimSpace(line), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(export) }
		packages[strings.TrimPrefix(path, publicPrefix)], err = importer.ForCompiler(token.NewFileSet(), "gc", open).Import(path)
		check(t, err)
	}
	return packages
}

// announced has each incompatible change, with the words by which the changelog gives its upgrade step.
var announced = map[string]string{"StepRules: old is comparable, new is not": "Compare two `StepRules`"}

func TestGoNames(t *testing.T) {
	before, after := publicPackages(t, release), publicPackages(t, now)
	if before["constraints"] == nil {
		t.Fatalf("the release's packages were not found: %v", before)
	}
	changelog, err := os.ReadFile(now.path("CHANGELOG.md"))
	check(t, err)
	for path, old := range before {
		if after[path] == nil {
			t.Errorf("pkg/%s is gone", path)
			continue
		}
		for _, change := range apidiff.Changes(old, after[path]).Changes {
			if step := announced[change.Message]; !change.Compatible && (step == "" || !strings.Contains(string(changelog), step)) {
				t.Errorf("pkg/%s: %s", path, change.Message)
			}
		}
	}
}
