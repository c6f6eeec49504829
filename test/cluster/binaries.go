package cluster

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// Root is the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(filepath.Dir(filepath.Dir(file)))
}

// tools names the module under test/tools that pins each program, and its package.
var tools = map[string]struct{ module, pkg string }{
	"etcd":                    {"kubernetes", "go.etcd.io/etcd/server/v3"},
	"kube-apiserver":          {"kubernetes", "k8s.io/kubernetes/cmd/kube-apiserver"},
	"kube-controller-manager": {"kubernetes", "k8s.io/kubernetes/cmd/kube-controller-manager"},
	"kubectl":                 {"kubernetes", "k8s.io/kubernetes/cmd/kubectl"},
	"keda-operator":           {"keda", kedaModule + "/cmd/operator"},
	"keda-adapter":            {"keda", "./adapter"},
	"keda-webhooks":           {"keda", "./webhooks"},
	"cert-manager":            {"cert-manager", "."},
	"flux-apply":              {"flux", "."},
	"helm":                    {"helm", "helm.sh/helm/v4/cmd/helm"},
	"prometheus-operator":     {"prometheus-operator", prometheusOperatorModule + "/cmd/operator"},
}

const (
	kedaModule               = "github.com/kedacore/keda/v2"
	prometheusOperatorModule = "github.com/prometheus-operator/prometheus-operator"
)

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	// With other flags than the Makefile's, the build cache would not be shared.
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	return cmd
}

type moduleInfo struct{ Dir, Version string }

func download(ctx context.Context, toolModule, path string) (info moduleInfo, err error) {
	out, err := goCommand(ctx, filepath.Join(Root(), "test", "tools", toolModule), "mod", "download", "-json", path).Output()
	if err != nil {
		return info, fmt.Errorf("downloading %s: %w: %s", path, err, out)
	}
	err = json.Unmarshal(out, &info)
	return info, err
}

// PrometheusOperatorSource returns the directory of that operator's module, which has its CRDs and RBAC.
func PrometheusOperatorSource(ctx context.Context) (string, error) {
	info, err := download(ctx, "prometheus-operator", prometheusOperatorModule)
	return info.Dir, err
}

// CertManagerSource returns the directory of cert-manager's module, which has its CRDs.
func CertManagerSource(ctx context.Context) (string, error) {
	info, err := download(ctx, "cert-manager", "github.com/cert-manager/cert-manager")
	return info.Dir, err
}

// Tool returns the path of a pinned program, and builds it into the user's cache directory if
// it is not there. KUBE_BIN names a directory to take Kubernetes from instead.
func Tool(ctx context.Context, name string, progress io.Writer) (string, error) {
	tool := tools[name]
	if dir := os.Getenv("KUBE_BIN"); dir != "" && tool.module == "kubernetes" {
		path, err := filepath.Abs(filepath.Join(dir, name))
		if _, statErr := os.Stat(path); statErr == nil || err != nil {
			return path, err
		} else if name != "etcd" {
			return "", fmt.Errorf("KUBE_BIN: %w", statErr)
		}
	}
	dir := filepath.Join(Root(), "test", "tools", tool.module)
	pins, err := os.ReadFile(filepath.Join(dir, "go.mod"))
	cache, cacheErr := os.UserCacheDir()
	if err := errors.Join(err, cacheErr); err != nil {
		return "", err
	}
	// Some of the modules have a program of their own.
	program, _ := os.ReadFile(filepath.Join(dir, "main.go"))
	path := filepath.Join(cache, "plimsoll", fmt.Sprintf("%s-%.6x", tool.module, sha256.Sum256(append(pins, program...))), name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(path), "build-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	flags, err := buildFlags(ctx, name, dir, scratch)
	if err != nil {
		return "", err
	}
	built := filepath.Join(scratch, name)
	if err := build(ctx, name, dir, progress, append(flags, "-o", built, tool.pkg)...); err != nil {
		return "", err
	}
	return path, os.Rename(built, path)
}

func buildFlags(ctx context.Context, name, dir, scratch string) ([]string, error) {
	const strip = "-ldflags=-s -w"
	// KEDA is 3,000 packages, few of them shared with the other programs, and has little work to do.
	const unoptimised = "-gcflags=all=-N -l -dwarf=false"
	switch {
	case strings.HasPrefix(name, "kube"):
		info, err := download(ctx, "kubernetes", "k8s.io/kubernetes")
		if err != nil {
			return nil, err
		}
		stamp := " -X k8s.io/component-base/version."
		return []string{strip + stamp + "gitVersion=" + info.Version + stamp + "gitMajor=1" + stamp + "gitMinor=" + strings.Split(info.Version, ".")[1]}, nil
	case loopbackEdits[name].old != "":
		overlay, err := loopbackOverlay(ctx, name, dir, scratch)
		return []string{strip, unoptimised, "-overlay", overlay}, err
	case tools[name].module == "keda":
		return []string{strip, unoptimised}, nil
	}
	return []string{strip}, nil
}

// loopbackEdits change those of KEDA's programs that have no flag to keep a port off the network.
var loopbackEdits = map[string]struct{ old, replacement string }{
	"keda-adapter":  {`":%v", metricsAPIServerPort`, `"127.0.0.1:%v", metricsAPIServerPort`},
	"keda-webhooks": {`webhook.Options{`, `webhook.Options{Host: "127.0.0.1",`},
}

// loopbackOverlay returns an overlay with the main file of one of those programs, edited.
func loopbackOverlay(ctx context.Context, name, dir, scratch string) (string, error) {
	pkg, edit := tools[name].pkg, loopbackEdits[name]
	info, err := download(ctx, "keda", kedaModule)
	if err != nil {
		return "", err
	}
	source, err := os.ReadFile(filepath.Join(info.Dir, "cmd", pkg, "main.go"))
	if err != nil {
		return "", err
	}
	changed := bytes.Replace(source, []byte(edit.old), []byte(edit.replacement), 1)
	if bytes.Equal(changed, source) {
		return "", fmt.Errorf("%s no longer binds its port where expected", name)
	}
	main, overlay := filepath.Join(scratch, "main.go"), filepath.Join(scratch, "overlay.json")
	index := fmt.Appendf(nil, `{"Replace": {%q: %q}}`, filepath.Join(dir, pkg, "main.go"), main)
	return overlay, errors.Join(os.WriteFile(main, changed, 0o600), os.WriteFile(overlay, index, 0o600))
}

// build runs go build, and says every so often how far it has come.
func build(ctx context.Context, name, dir string, progress io.Writer, args ...string) error {
	out := &buildLog{name: name, progress: progress, start: time.Now(), shown: time.Now()}
	cmd := goCommand(ctx, dir, append([]string{"build", "-v"}, args...)...)
	cmd.Stdout, cmd.Stderr = out, out
	fmt.Fprintf(progress, "Building %s\n", name)
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", name, err, out.text[max(len(out.text)-4000, 0):])
	}
	return nil
}

type buildLog struct {
	name         string
	progress     io.Writer
	start, shown time.Time
	text         []byte
}

func (b *buildLog) Write(p []byte) (int, error) {
	if b.text = append(b.text, p...); time.Since(b.shown) > 15*time.Second {
		b.shown = time.Now()
		fmt.Fprintf(b.progress, "  %s: %d packages fetched or compiled in %s\n", b.name, bytes.Count(b.text, []byte("\n")), time.Since(b.start).Round(time.Second))
	}
	return len(p), nil
}
