//go:build upgrade

// Package upgrade holds the working tree to the releases: what each one stored opens whole, a
// rollout loses nothing, and nothing that users could name in the last one is gone.
package upgrade

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// releases has a commit for each stored format, oldest first. The last is the last release.
var releases = []string{"d96dee26f97aedf51d008a3572d214c54cec260e", "57458e37a6e00aee0b4177b8a443048b0335fe4e"}

// version is the source of one version of Plimsoll, and its programs.
type version struct{ dir, bin string }

// release is the last one, and now the working tree.
var release, now version

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "plimsoll-programs-")
	if err == nil {
		err = build(context.Background(), dir)
	}
	code := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

func build(ctx context.Context, dir string) error {
	built, err := cluster.BuildRelease(ctx, releases[len(releases)-1], os.Stderr)
	if err != nil {
		return err
	}
	release, now = version{built.Dir, built.Bin("")}, version{cluster.Root(), os.Getenv("PLIMSOLL_BIN")}
	if now.bin != "" {
		return nil
	}
	now.bin = dir
	if _, err := now.run(ctx, "go", "build", "-ldflags=-s -w", "-o", dir+"/", "./cmd/..."); err != nil {
		return err
	}
	// The cluster then runs these programs, and does not link them again.
	return os.Setenv("PLIMSOLL_BIN", dir)
}

func (v version) path(elements ...string) string {
	return filepath.Join(append([]string{v.dir}, elements...)...)
}

// run runs a program at the top of the version's source, and returns its standard output.
func (v version) run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr = v.dir, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %q in %s: %w", program, args, v.dir, err)
	}
	return string(out), nil
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
