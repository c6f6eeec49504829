package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page []byte) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)`).FindAllSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(string(heading[1])), ""), " ", "-"))
	}
	return names
}

func TestEveryLinkLeadsSomewhere(t *testing.T) {
	top, _ := filepath.Glob(filepath.Join(cluster.Root(), "*.md"))
	docs, _ := filepath.Glob(filepath.Join(cluster.Root(), "docs", "*.md"))
	if len(top) == 0 || len(docs) == 0 {
		t.Fatal("the pages were not found")
	}
	for _, page := range append(top, docs...) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(string(text), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			if content, _ := os.ReadFile(target); err != nil || link[2] != "" && !slices.Contains(anchors(content), link[2]) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), link[0])
			}
		}
	}
}
