//go:build release

// Package release makes a release of the last commit, publishes it to a registry on loopback, and
// installs it from there on the test node.
package release

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	ggcr "github.com/google/go-containerregistry/pkg/registry"

	"github.com/plimsoll-io/plimsoll/test/cluster"
	"github.com/plimsoll-io/plimsoll/test/node"
)

const (
	version = "0.3.0"
	// The port is free, since the node has a network of its own.
	host     = "localhost:5000"
	registry = host + "/team"
	chart    = "oci://" + registry + "/charts/plimsoll:" + version
)

var env *node.Node

func TestMain(m *testing.M) {
	crds, err := certManagerCRDs(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	os.Exit(node.Run(node.Options{CRDs: crds, Prepare: prepare}, func(n *node.Node) int {
		env = n
		go func() { log.Fatal(http.ListenAndServe(host, ggcr.New(ggcr.Logger(log.New(io.Discard, "", 0))))) }()
		return m.Run()
	}))
}

// prepare makes the release twice in bin: from the clone "signed" with a key, and from "again" without one.
func prepare(ctx context.Context, bin string) error {
	fmt.Fprintln(os.Stderr, "Making the release twice")
	if _, err := shell(ctx, bin, `
		git clone --quiet "$ROOT" signed && git clone --quiet "$ROOT" again
		cd signed && . artifacts/release/tools.sh && ln -s "$tools/bin/cosign" ..
		cosign generate-key-pair --output-key-prefix ../release
		make release VERSION=$VERSION REGISTRY=$REGISTRY KEY=../release.key
		make -C ../again release VERSION=$VERSION REGISTRY=$REGISTRY`); err != nil {
		return err
	}
	certManager, err := cluster.Tool(ctx, "cert-manager", os.Stderr)
	qemu, qemuErr := node.DebianRoot(ctx, "qemu-user-static")
	return errors.Join(err, qemuErr, os.Symlink(certManager, filepath.Join(bin, "cert-manager")),
		os.Symlink(filepath.Join(qemu, "usr", "bin", "qemu-aarch64-static"), filepath.Join(bin, "qemu")))
}

func shell(ctx context.Context, bin, script string) (string, error) {
	cmd := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir = bin
	cmd.Env = append(os.Environ(), "ROOT="+cluster.Root(), "VERSION="+version, "REGISTRY="+registry, "COSIGN_PASSWORD=", "PATH="+bin+":"+os.Getenv("PATH"))
	if env != nil {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+env.Kubeconfig)
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", script, err, out)
	}
	return string(out), err
}

// try runs a script in the directory of the programs and the clones.
func try(script string) (string, error) { return shell(context.Background(), env.Bin(""), script) }

func run(t *testing.T, script string) string {
	t.Helper()
	out, err := try(script)
	check(t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// says runs a script, and checks what it prints whether or not it fails.
func says(script, want string) error {
	if out, _ := try(script); !strings.Contains(out, want) {
		return fmt.Errorf("%s does not print %q, but:\n%s", script, want, out)
	}
	return nil
}

func eventually(t *testing.T, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

var publish = sync.OnceValue(func() error {
	_, err := try("make -C signed publish VERSION=$VERSION REGISTRY=$REGISTRY KEY=../release.key")
	return err
})

// install installs the published chart, and a role with a floor of 3. Both go when the test ends.
func install(t *testing.T, flags string) {
	t.Helper()
	check(t, publish())
	t.Cleanup(func() {
		run(t, `kubectl delete --ignore-not-found -f signed/docs/tour/role.yaml -f signed/docs/tour/datanode.yaml
			helm uninstall plimsoll -n plimsoll-system --wait
			kubectl delete secrets --all -n plimsoll-system`)
	})
	run(t, "helm install plimsoll "+chart+" --plain-http -n plimsoll-system --create-namespace --wait "+flags)
	run(t, `kubectl apply -f signed/docs/tour/datanode.yaml -f signed/docs/tour/role.yaml
		kubectl wait --timeout=3m --for=condition=Guarded scalingrole/datanode`)
	eventually(t, refuses)
}

// refuses checks that kube-apiserver reaches both the guard and the Scalers.
func refuses() error {
	return errors.Join(says("kubectl scale statefulset/datanode --replicas=1", "has a floor of 3"),
		says("kubectl scale scaler/datanode --replicas=1 --dry-run=server", "granted 3"))
}
