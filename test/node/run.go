// Package node runs tests on a Kubernetes of one real node: package cluster's control plane, with
// containerd, a kubelet, kube-proxy and a scheduler. It needs Linux and root, and no Docker.
//
// The node lives in network, mount, process, IPC and host name namespaces of its own. The tests
// run in there too, so they reach pods and Services by their addresses, and nothing outside. For
// that, the test program runs three times over:
//
//  1. On the machine, it installs and builds everything, and makes the namespaces.
//  2. As process 1 of the namespaces, it sets up their mounts and network, and adopts orphans.
//  3. As a child of that, it starts the node and runs the tests.
//
// When process 1 ends, for whatever reason, the kernel ends every other process in there and drops
// the mounts and the network. So nothing has to be cleaned up, even after a crash.
//
// The machine's cgroups and kernel settings are read-only to the node, so a pod's limits are not
// enforced. There is no DNS. Images are loaded, or pulled from a registry on loopback.
package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/plimsoll-io/plimsoll/test/cluster"
)

// These variables tell the later runs of the test program which one they are, and where the files lie.
const (
	stageVariable = "PLIMSOLL_NODE_STAGE"
	dirVariable   = "PLIMSOLL_NODE_DIR"

	stageInit  = "init"
	stageTests = "tests"
)

// Options says what the tests need besides the node.
type Options struct {
	// KEDA builds KEDA's programs, so that StartKEDA can be called.
	KEDA bool
	// CRDs are applied before the controller manager starts, which is slow to learn of them later.
	CRDs string
	// Prepare runs first, on the machine, and is the only place with a network. It runs in another
	// process than the tests. What it puts into bin, they find with Node.Bin.
	Prepare func(ctx context.Context, bin string) error
}

// Run is the whole of a TestMain. It calls tests on a node that is ready, and returns the exit code.
func Run(options Options, tests func(*Node) int) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	switch dir := os.Getenv(dirVariable); os.Getenv(stageVariable) {
	case stageInit:
		err = runInit(ctx, dir)
	case stageTests:
		var n *Node
		if n, err = start(ctx, dir, options); err == nil {
			stop()
			return tests(n)
		}
	default:
		err = runOnMachine(ctx, options)
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		fmt.Fprintln(os.Stderr, err)
	}
	return 1
}

// errReported stands for the failure of a later run, which has printed its cause itself.
var errReported = errors.New("the tests failed")

func runOnMachine(ctx context.Context, options Options) error {
	if err := checkMachine(ctx); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "plimsoll-pods-")
	if err != nil {
		return err
	}
	if err := prepare(ctx, dir, options); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	if err := runInNamespaces(again(ctx, stageInit, dir)); err != nil {
		// The images and the containers' files are large, and explain no failure.
		return errors.Join(fmt.Errorf("the node ended with %w; its logs are in %s", err, dir),
			os.RemoveAll(filepath.Join(dir, "lib")), os.RemoveAll(filepath.Join(dir, "bin")))
	}
	return os.RemoveAll(dir)
}

func prepare(ctx context.Context, dir string, options Options) error {
	if err := installPrograms(ctx, dir); err != nil {
		return err
	}
	if err := cluster.Gather(ctx, cluster.Options{Dir: dir, KEDA: options.KEDA}); err != nil || options.Prepare == nil {
		return err
	}
	return options.Prepare(ctx, filepath.Join(dir, "bin"))
}

// again returns the command that runs this program once more, with the same arguments.
func again(ctx context.Context, stage, dir string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"="+stage, dirVariable+"="+dir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}
