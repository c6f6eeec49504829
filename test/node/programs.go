package node

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/image"
)

var debianPackages = []string{"containerd", "runc", "containernetworking-plugins", "nftables", "iproute2"}

// installPrograms puts the node's programs into dir/bin, and Debian's files at dir/debian.
func installPrograms(ctx context.Context, dir string) error {
	debian, err := unpackDebian(ctx, debianPackages)
	if err != nil {
		return err
	}
	// They are older than kube-apiserver, but compiling them would add minutes to every cold run.
	kubernetes, err := cluster.CondaKubernetes(ctx, os.Stderr)
	if err != nil {
		return fmt.Errorf("the test node takes its kubelet from conda-forge: %w", err)
	}
	bin := filepath.Join(dir, "bin")
	errs := []error{os.MkdirAll(bin, 0o755), os.Symlink(debian, filepath.Join(dir, "debian"))}
	for from, names := range map[string][]string{
		kubernetes: {"kubelet", "kube-proxy", "kube-scheduler"}, filepath.Join(debian, "usr", "bin"): {"containerd", "ctr"},
	} {
		for _, name := range names {
			errs = append(errs, os.Symlink(filepath.Join(from, name), filepath.Join(bin, name)))
		}
	}
	return errors.Join(append(errs, image.Compile(ctx, "github.com/plimsoll-io/plimsoll/test/cmd/idle", runtime.GOARCH, "", filepath.Join(bin, "idle")))...)
}

// DebianRoot returns a directory with the files of some packages and of all that they need, for a pod to mount.
func DebianRoot(ctx context.Context, packages ...string) (string, error) {
	return unpackDebian(ctx, packages, "-o", "Dir::State::status="+os.DevNull)
}

// unpackDebian returns a directory with the files of some packages, and of the libraries for them
// that the machine lacks. They are not installed, since that would start their servers on the machine.
func unpackDebian(ctx context.Context, names []string, options ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "plimsoll", fmt.Sprintf("debian-%.6x", sha256.Sum256([]byte(strings.Join(names, " ")))))
	if _, err := os.Stat(root); err == nil {
		return root, nil
	}
	if _, err := exec.LookPath("apt-get"); err != nil {
		return "", fmt.Errorf("the test node takes containerd from Debian's packages: %w", err)
	}
	fmt.Fprintln(os.Stderr, "Unpacking", strings.Join(names, ", "))
	if err := os.MkdirAll(filepath.Dir(root), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(root), "apt-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	lists, archives, files := filepath.Join(scratch, "lists"), filepath.Join(scratch, "archives"), filepath.Join(scratch, "files")
	if err := errors.Join(os.Mkdir(lists, 0o755), os.Mkdir(archives, 0o755)); err != nil {
		return "", err
	}
	// With lists and a cache of its own, apt leaves the machine's as they are.
	apt := []string{"--quiet", "--yes", "-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + scratch, "-o", "Dir::Cache::Archives=" + archives}
	if err := run(ctx, "apt-get", append(apt, "update")...); err != nil {
		return "", err
	}
	if err := run(ctx, "apt-get", slices.Concat(apt, options, []string{"install", "--download-only", "--reinstall", "--no-install-recommends"}, names)...); err != nil {
		return "", err
	}
	packages, err := filepath.Glob(filepath.Join(archives, "*.deb"))
	if err != nil {
		return "", err
	}
	for _, archive := range packages {
		if err := run(ctx, "dpkg-deb", "--extract", archive, files); err != nil {
			return "", err
		}
	}
	return root, os.Rename(files, root)
}

func run(ctx context.Context, program string, args ...string) error {
	if out, err := exec.CommandContext(ctx, program, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %s: %w\n%s", program, strings.Join(args, " "), err, out)
	}
	return nil
}

// useInstalledPrograms makes this process and its children find what installPrograms has unpacked.
func useInstalledPrograms(dir string) error {
	debian := filepath.Join(dir, "debian")
	var path, libraries []string
	for _, prefix := range []string{debian, filepath.Join(debian, "usr")} {
		found, err := filepath.Glob(filepath.Join(prefix, "lib", "*-linux-gnu"))
		if err != nil {
			return err
		}
		path, libraries = append(path, filepath.Join(prefix, "bin"), filepath.Join(prefix, "sbin")), append(libraries, found...)
	}
	return errors.Join(os.Setenv("PATH", strings.Join(append(path, os.Getenv("PATH")), ":")), os.Setenv("LD_LIBRARY_PATH", strings.Join(libraries, ":")),
		// A module that is missing then fails at once, and not after waiting for a network.
		os.Setenv("GOPROXY", "off"))
}
